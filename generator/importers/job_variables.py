"""The `${...}` references of imported jobs, and the variables that they need in their new bundle."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from generator.bundle.compute import DEPLOYED
from generator.diagnostics.problems import listed
from generator.importers.job_settings import variable_value, with_texts
from generator.importers.job_source import section
from generator.importers.proposal import Notes, claim, valid_key
from generator.jobs.references import BUILT_IN, BundleReference, fill_bundle_references, without_bundle_references


@dataclass(frozen=True)
class Variables:
    #: The old bundle's settings.
    bundle: dict[str, Any]
    #: References that the new bundle resolves, such as `var.env` or `resources.jobs.KEY`: the old form, and the new.
    known: dict[str, str]
    #: Variable names in use, in lower case.
    taken: set[str]
    #: For each variable that stands for a missing file, its path.
    files: Mapping[str, str]
    #: False when the project has targets of its own, which stay as they are.
    sets_targets: bool
    notes: Notes
    declared: dict[str, dict[str, Any]] = field(default_factory=dict)
    #: Values by target.
    values: dict[str, dict[str, str]] = field(default_factory=dict)

    def resolved(self, value: Any) -> Any:
        """A copy in which every reference has a meaning. New variables go to `declared`."""

        def renamed(reference: BundleReference) -> BundleReference:
            return BundleReference(self._renamed(reference.name))

        return with_texts(value, lambda text: fill_bundle_references(text, renamed))

    def _renamed(self, reference: str) -> str:
        reference = reference.replace("bundle.environment", "bundle.target")  # the CLI's older word for a target
        if str(BundleReference(reference)) == DEPLOYED:
            self.notes.to_check.append(f"`{DEPLOYED}` now names the new bundle's folder, which has other files")
        if reference in BUILT_IN:
            return reference
        owner, _, attribute = reference.rpartition(".")
        if owner.startswith("resources.") and owner in self.known:
            return f"{self.known[owner]}.{attribute}"
        if reference not in self.known:
            self._declare(reference)
        return self.known[reference]

    def _declare(self, reference: str) -> None:
        old = reference.removeprefix("var.")
        if old in self.files:
            self.known[reference] = f"var.{old}"
            self._declare_file(old)
            return

        wish = valid_key(re.sub(r"^resources\.\w+\.", "", old))
        name = claim(self.taken, wish, valid_key(f"job_{wish}"))
        # Known before its value is looked at, since that may lead back to it.
        self.known[reference] = f"var.{name}"
        if old == reference or old not in section(self.bundle, "variables"):
            self.declared[name] = {"description": f"Stands for {without_bundle_references(reference)}"}
            self.notes.to_supply.append(f"variable `{name}`: the job uses `${{{reference}}}`, which is not imported")
            return
        if name != old:
            self.notes.to_check.append(f"the variable `{old}` is now `{name}`: its name is taken or not valid")
        self._carry(old, name)

    def _declare_file(self, name: str) -> None:
        path = self.files[name]
        self.declared[name] = {"description": f"Where {without_bundle_references(path.replace(DEPLOYED, '.'))} is"}
        advice = "give its workspace or Volumes path, or put it in `_files/` and name it there"
        self.notes.to_supply.append(f"variable `{name}`: `{path}` is not one file of the bundle; {advice}")

    def _carry(self, old: str, name: str) -> None:
        """Declares one of the old bundle's variables, with its default and its values."""
        given = self.bundle["variables"][old]
        if not isinstance(given, dict):
            given = {"default": given}
        declaration = self.declared[name] = {}
        for key, kind in (("description", str), ("default", str), ("lookup", dict)):
            if isinstance(given.get(key), kind):
                declaration[key] = self.resolved(given[key])

        targets = section(self.bundle, "targets")
        carried, lost = [], []
        for target in targets:
            value = section(targets, target, "variables").get(old)
            if value is None:
                continue
            text = variable_value(value)
            if self.sets_targets and isinstance(text, str):
                self.values.setdefault(valid_key(target), {})[name] = self.resolved(text)
                carried.append(target)
            else:
                lost.append(target)
        if lost:
            self.notes.left_out.append(f"the value of the variable `{old}` in {listed(lost)}; set it under `targets`")
        set_in_every_target = bool(targets) and len(carried) == len(targets)
        if not (set_in_every_target or "default" in declaration or "lookup" in declaration):
            self.notes.to_supply.append(f"variable `{name}`: it has no default")
