"""The files that a job names: copied into the project, or turned into variables to supply."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from generator.bundle.compute import DEPLOYED
from generator.importers.job_settings import working_task
from generator.importers.job_source import JobSource, matches, section
from generator.importers.proposal import claim
from generator.jobs.references import BUNDLE_REFERENCE_START, variable
from generator.loads.task import PATH_KEYS
from generator.model.files import FILES, in_project
from generator.model.names import as_key

#: A notebook's path may go without the ending that its file has.
_NOTEBOOK_ENDINGS = ("", ".py", ".sql", ".ipynb", ".scala", ".r")
#: A line for pip that names a file or a folder, and not a package.
_DEPENDENCY_FILE = re.compile(rf"(-r )?(?P<path>(\.\.?/|{BUNDLE_REFERENCE_START}).*|\S+\.(whl|jar|txt))")


@dataclass(frozen=True)
class JobFiles:
    source: JobSource
    #: Variable names in use, in lower case.
    taken: set[str]
    #: By their path in the metadata folder.
    copied: dict[str, bytes] = field(default_factory=dict)
    #: For each path that leads to no file, the variable that stands for it.
    missing: dict[str, str] = field(default_factory=dict)

    def relocate(self, settings: dict[str, Any]) -> None:
        """Rewrites the job's paths in place."""
        for task in map(working_task, settings["tasks"]):
            self._relocate_code(task, has_git_source="git_source" in settings)
            for library in task.get("libraries", ()):
                for kind in library.keys() & {"whl", "jar", "requirements"}:
                    library[kind] = self._located(library[kind])
        for cluster in settings.get("job_clusters", ()):
            for script in section(cluster, "new_cluster").get("init_scripts", ()):
                location = script.get("workspace")
                if location:
                    location["destination"] = self._located(location["destination"])
        for environment in settings.get("environments", ()):
            spec = section(environment, "spec")
            for key in spec.keys() & {"dependencies", "java_dependencies"}:
                spec[key] = [self._dependency(line) for line in spec[key]]

    def _relocate_code(self, task: dict[str, Any], has_git_source: bool) -> None:
        for holder, key in _code_paths(task):
            # In a job with a Git source, `source` defaults to GIT, and the path is one in that repository.
            if has_git_source and in_project(holder.get(key, "")):
                holder.setdefault("source", "GIT")
            if holder.get("source") == "GIT" or key not in holder:
                continue
            endings = _NOTEBOOK_ENDINGS if key == "notebook_path" else ("",)
            holder[key] = self._located(holder[key], endings)

    def _dependency(self, line: str) -> str:
        match = _DEPENDENCY_FILE.fullmatch(line)
        if not match or not _in_bundle(match["path"]):
            return line
        copy = None
        if line.endswith((".whl", ".jar", ".txt")):  # Anything else is a folder, or has options after it.
            copy = self._copy_of(match["path"], ("",))
        return copy or self._variable_for(match["path"], written=line)

    def _located(self, path: str, endings: tuple[str, ...] = ("",)) -> str:
        if not _in_bundle(path):
            return path
        return self._copy_of(path, endings) or self._variable_for(path, written=path)

    def _copy_of(self, path: str, endings: tuple[str, ...]) -> str | None:
        """Copies the file into the project, if the path names exactly one and that is in the bundle."""
        folder = self.source.folder
        if not folder:
            return None
        # Without a databricks.yml, the usual layout is assumed: the job's file is in resources/.
        root = self.source.root or folder.parent
        start = root if path.startswith(DEPLOYED) else folder
        found = []
        for ending in endings:
            found += matches(start, path.removeprefix(f"{DEPLOYED}/") + ending)
        if len(found) != 1 or not found[0].resolve().is_relative_to(root):
            return None

        file = found[0].resolve()
        if not self.source.root and file.is_relative_to(folder):
            root = folder
        # A build reads no file or folder whose name starts with a dot.
        parts = [re.sub(r"^\.", "_", part) for part in file.relative_to(root).parts]
        name = "/".join([f"_{FILES}", *parts])
        self.copied[name] = file.read_bytes()
        return name

    def _variable_for(self, path: str, written: str) -> str:
        if written not in self.missing:
            folder_and_file = posixpath.normpath(path.removeprefix(DEPLOYED)).split("/")[-2:]
            self.missing[written] = claim(self.taken, as_key(" ".join(folder_and_file)).lower())
        return variable(self.missing[written])


def _in_bundle(path: str) -> bool:
    return in_project(path) or path.startswith(f"{DEPLOYED}/")


def _code_paths(task: dict[str, Any]) -> Iterator[tuple[dict[str, Any], str]]:
    """The mapping and the key under which a task of this type has the path of its code."""
    for kind, (*above, key) in (PATH_KEYS | {"dbt_task": ("project_directory",)}).items():
        holder = section(task, kind, *above)
        if holder:
            yield holder, key
