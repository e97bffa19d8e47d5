"""The `${...}` references of imported jobs, and the variables that they need in their new bundle."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from generator.bundle.compute import DEPLOYED
from generator.check.references import BUILT_IN
from generator.diagnostics.problems import listed
from generator.importers.job_settings import variable_value, with_texts
from generator.importers.job_source import section
from generator.importers.proposal import Notes, claim, valid_key
from generator.jobs.references import BundleReference, fill_bundle_references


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
        reference = reference.replace("bundle.environment", "bundle.target")
        if f"${{{reference}}}" == DEPLOYED:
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
        wish = valid_key(re.sub(r"^resources\.\w+\.", "", old))
        name = old if old in self.files else claim(self.taken, wish, valid_key(f"job_{wish}"))
        self.known[reference] = f"var.{name}"
        declaration = self.declared[name] = {}
        if old in self.files:
            declaration["description"] = f"Where {self.files[old].replace(DEPLOYED, '.').replace('${', '{')} is"
            advice = "give its workspace or Volumes path, or put it in `_files/` and name it there"
            self.notes.to_supply.append(
                f"variable `{name}`: `{self.files[old]}` is not one file of the bundle; {advice}"
            )
        elif old == reference or old not in section(self.bundle, "variables"):
            declaration["description"] = f"Stands for {reference.replace('${', '{')}"
            self.notes.to_supply.append(f"variable `{name}`: the job uses `${{{reference}}}`, which is not imported")
        else:
            if name != old:
                self.notes.to_check.append(f"the variable `{old}` is now `{name}`: its name is taken or not valid")
            self._carry(old, name)

    def _carry(self, old: str, name: str) -> None:
        given, declaration = self.bundle["variables"][old], self.declared[name]
        fields = given if isinstance(given, dict) else {"default": given}
        for key, kind in (("description", str), ("default", str), ("lookup", dict)):
            if isinstance(fields.get(key), kind):
                declaration[key] = self.resolved(fields[key])
        targets = section(self.bundle, "targets")
        values = {target: section(targets, target, "variables").get(old) for target in targets}
        values = {target: value for target, value in values.items() if value is not None}
        texts = {target: variable_value(value) for target, value in values.items() if self.sets_targets}
        texts = {target: text for target, text in texts.items() if isinstance(text, str)}
        for target, text in texts.items():
            self.values.setdefault(valid_key(target), {})[name] = self.resolved(text)
        if lost := [target for target in values if target not in texts]:
            self.notes.left_out.append(f"the value of the variable `{old}` in {listed(lost)}; set it under `targets`")
        if not declaration.keys() & {"default", "lookup"} and (not texts or len(texts) < len(targets)):
            self.notes.to_supply.append(f"variable `{name}`: it has no default")
