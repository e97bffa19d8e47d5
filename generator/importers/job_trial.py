"""Builds the metadata of imported jobs on trial, and leaves out the details that a build refuses."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from generator.bundle.emitter import to_yaml
from generator.diagnostics.codes import Code
from generator.diagnostics.problems import BadMetadata, KeyPath, Place, Problem
from generator.importers.job_settings import dotted
from generator.importers.layout import metadata_yaml
from generator.importers.proposal import Documents, Notes, trial
from generator.reader.yaml_text import parse_yaml

#: What a build refuses inside these is left out, and named. Anything else would change what runs, and stops the import.
_DISPENSABLE = {
    *("base_parameters", "named_parameters", "job_parameters", "parameters"),
    *("cluster", "new_cluster", "libraries", "dependencies", "targets"),
}


def buildable(
    documents: Documents,
    copied: dict[str, bytes],
    metadata: Path,
    origins: Mapping[KeyPath, Place],
    home: Place,
    notes: Notes,
) -> dict[str, bytes]:
    """The documents as files. `origins` says where in the old job each load, batch, workflow and compute is from."""
    while True:
        found = _problems(documents, copied, metadata)
        if not found:
            return {name: metadata_yaml(data, Path(home.path).name) for name, data in documents.items()}

        # One setting may have several problems, and can be removed only once.
        dispensable: dict[Place, tuple[KeyPath, str]] = {}
        for problem, path in found.items():
            if _is_dispensable(path):
                dispensable[problem.place] = (path, problem.message)
        if not dispensable:
            raise _refusal(found, origins, home)
        # From the end, so that removing a list's item does not renumber the next one to go.
        for place in sorted(dispensable, reverse=True):
            path, message = dispensable[place]
            _remove(documents[place.path], path)
            notes.left_out.append(f"`{dotted(path)}`: {message}")


def _problems(documents: Documents, copied: dict[str, bytes], metadata: Path) -> dict[Problem, KeyPath]:
    """Each error of a build, with the path of its setting; an empty one if it is in another file."""
    # With one value on each line, a problem's line names its setting.
    texts = {name: to_yaml(_plain(data)) for name, data in documents.items()}
    problems = trial(metadata, {name: text.encode() for name, text in texts.items()} | copied)
    if not problems:
        return {}
    paths: dict[Place, KeyPath] = {}
    for name, text in texts.items():
        places = next(parse_yaml(text, name, lambda *_: None)).places
        # An item of a list shares its line with its first key. The shorter path wins, so the whole item goes.
        for path in sorted(places, key=len, reverse=True):
            paths[places[path]] = path
    return {problem: paths.get(problem.place, ()) for problem in problems}


def _is_dispensable(path: KeyPath) -> bool:
    # The second step is a name of the user's, and the last is the faulty key itself.
    enclosing = {*path[:1], *path[2:-1]}
    return bool(enclosing & _DISPENSABLE) or path[2:] == ("run_if",)


def _refusal(found: Mapping[Problem, KeyPath], origins: Mapping[KeyPath, Place], home: Place) -> BadMetadata:
    problems = []
    for problem, path in found.items():
        message = f"`{dotted(path) or problem.place}` would not build: {problem.message}"
        problems.append(Problem(origins.get(path[:2], home), Code.NOT_IMPORTABLE, message))
    return BadMetadata(problems)


def _plain(value: Any) -> Any:
    """A copy without the mappings that the emitter would keep on one line."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return value


def _remove(data: Any, path: KeyPath) -> None:
    *above, last = path
    for step in above:
        data = data[step]
    del data[last]
