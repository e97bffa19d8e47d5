"""The files that a job names: copied into the project, or turned into variables to supply."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from generator.analyze.binding import working_task
from generator.bundle.compute import DEPLOYED
from generator.importers.job_source import Source, matches, section
from generator.importers.proposal import claim
from generator.loads.task import PATH_KEYS
from generator.model.files import FILES, in_project
from generator.model.names import as_key

_NOTEBOOK_ENDINGS = ("", ".py", ".sql", ".ipynb", ".scala", ".r")
_DEPENDENCY_FILE = re.compile(r"(-r )?((\.\.?/|\$\{).*|\S+\.(whl|jar|txt))")


@dataclass(frozen=True)
class JobFiles:
    source: Source
    #: Variable names in use, in lower case.
    taken: set[str]
    #: By their path in the metadata folder.
    copied: dict[str, bytes] = field(default_factory=dict)
    #: For each path that leads to no file, the variable that stands for it.
    missing: dict[str, str] = field(default_factory=dict)

    def relocate(self, settings: dict[str, Any]) -> None:
        """Rewrites the job's paths in place."""
        tasks = [working_task(task) for task in settings["tasks"]]
        for task in tasks:
            for holder, key in _code_paths(task):
                if "git_source" in settings and in_project(holder.get(key, "")):
                    holder.setdefault("source", "GIT")
                if holder.get("source") != "GIT" and key in holder:
                    holder[key] = self._located(holder[key], _NOTEBOOK_ENDINGS if key == "notebook_path" else ("",))
            for library in task.get("libraries", ()):
                for kind in library.keys() & {"whl", "jar", "requirements"}:
                    library[kind] = self._located(library[kind])
        for holder in settings.get("job_clusters", ()):
            for script in section(holder, "new_cluster").get("init_scripts", ()):
                if location := script.get("workspace"):
                    location["destination"] = self._located(location["destination"])
        for environment in settings.get("environments", ()):
            spec = section(environment, "spec")
            for key in spec.keys() & {"dependencies", "java_dependencies"}:
                spec[key] = [self._dependency(line) for line in spec[key]]

    def _dependency(self, line: str) -> str:
        if not (match := _DEPENDENCY_FILE.fullmatch(line)) or not _in_bundle(match[2]):
            return line
        return self._located(match[2], ("",) if line.endswith((".whl", ".jar", ".txt")) else (), missing_as=line)

    def _located(self, path: str, endings: tuple[str, ...] = ("",), missing_as: str = "") -> str:
        if not _in_bundle(path):
            return path
        folder, root = self.source.folder, self.source.root
        if folder:
            # Without a databricks.yml, the usual layout is assumed: the job's file is in resources/.
            root = root or folder.parent
            start = root if path.startswith(DEPLOYED) else folder
            found = [file for end in endings for file in matches(start, path.removeprefix(f"{DEPLOYED}/") + end)]
            if len(found) == 1 and found[0].resolve().is_relative_to(root):
                return self._copy(found[0].resolve(), self.source.root or folder, root)
        wanted = missing_as or path
        if wanted not in self.missing:
            stem = " ".join(posixpath.normpath(path.removeprefix(DEPLOYED)).split("/")[-2:])
            self.missing[wanted] = claim(self.taken, as_key(stem).lower())
        return f"${{var.{self.missing[wanted]}}}"

    def _copy(self, file: Path, *tops: Path) -> str:
        inside = next(file.relative_to(top) for top in tops if file.is_relative_to(top))
        # A build reads no file or folder whose name starts with a dot.
        name = "/".join([f"_{FILES}", *(re.sub(r"^\.", "_", part) for part in inside.parts)])
        self.copied[name] = file.read_bytes()
        return name


def _in_bundle(path: str) -> bool:
    return in_project(path) or path.startswith(f"{DEPLOYED}/")


def _code_paths(task: dict[str, Any]) -> Iterator[tuple[dict[str, Any], str]]:
    for kind, (*above, key) in (PATH_KEYS | {"dbt_task": ("project_directory",)}).items():
        if holder := section(task, kind, *above):
            yield holder, key
