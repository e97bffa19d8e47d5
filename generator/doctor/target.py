"""A target as a deploy would leave it: where its tables are, who runs its jobs, and on what."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from generator.analyze.warehouse import CheckedLoad
from generator.bundle.resolve import jobs_in, resolve_bundle
from generator.compiler import Compilation
from generator.jobs.job import Job
from generator.jobs.references import fill_bundle_references
from generator.model.project import Project
from generator.runtime.settings import Namespace
from generator.runtime.stores import OFF


@dataclass(frozen=True)
class ResolvedTarget:
    compilation: Compilation
    name: str
    #: Values of bundle references. Those that only a deploy knows, and that are not given here, stay in the texts.
    known: Mapping[str, str]

    @property
    def project(self) -> Project:
        """With the target's overrides."""
        return self.compilation.warehouse.metadata.variants[self.name].project

    @cached_property
    def bundle(self) -> dict[str, Any]:
        return resolve_bundle(self.compilation.files, self.name, self.known)

    @cached_property
    def jobs(self) -> list[Job]:
        """Those that the compiler wrote."""
        return [job for job in map(Job, jobs_in(self.bundle).values()) if job.role]

    @property
    def loads(self) -> list[CheckedLoad]:
        warehouse = self.compilation.warehouse
        return [warehouse.loads[load] for batch in warehouse.batches_in(self.name) for load in warehouse.batches[batch]]

    @cached_property
    def namespace(self) -> Namespace:
        prefix = self.project.targets[self.name].schema_prefix
        return Namespace(self.filled(self.project.catalog(self.name)), self.filled(prefix))

    @property
    def run_as(self) -> dict[str, str]:
        """In the API's fields. Empty if the jobs run as whoever deploys them."""
        return dict(self.bundle.get("run_as", {}))

    @property
    def tags(self) -> dict[str, str]:
        return dict(self.bundle.get("presets", {}).get("tags", {}))

    @property
    def identity(self) -> str | None:
        return next(iter(self.run_as.values()), None)

    @property
    def stores(self) -> list[str]:
        """Where run records go. `off` turns the fallback off too."""
        primary, fallback = self.filled(self.project.run_records), self.filled(self.project.run_records_fallback)
        return [] if primary == OFF else [store for store in (primary, fallback) if store != OFF]

    def parameters(self, target: str) -> dict[str, str]:
        """The defaults of the users' job parameters, in this target or another."""
        values = {**self.compilation.warehouse.parameters, **self.project.targets[target].parameters}
        return {name: self.filled(value, target) for name, value in values.items()}

    def filled(self, text: str, target: str | None = None) -> str:
        # What is known beats a variable's value in the metadata, which may itself hold something that is known.
        text = fill_bundle_references(text, lambda reference: self.known.get(reference.name))
        text = self.project.resolved(text, target or self.name)
        return fill_bundle_references(text, lambda reference: self.known.get(reference.name))
