"""The users' job parameters, wherever they are declared."""

from typing import NamedTuple

from generator.diagnostics.problems import KeyPath
from generator.reader.metadata import Metadata


class Declaration(NamedTuple):
    name: str
    default: str
    path: KeyPath


def declarations(metadata: Metadata) -> list[Declaration]:
    """Those of the project, then of its batches, then of its loads."""
    project = metadata.project
    owners: list[tuple[KeyPath, dict[str, str]]] = [((), project.parameters)]
    owners += [(("batches", name), project.batches[name].parameters) for name in sorted(project.batches)]
    owners += [(("loads", name), load.parameters) for name, load in metadata.loads.items()]
    found = []
    for path, parameters in owners:
        for name, default in parameters.items():
            found.append(Declaration(name, default, (*path, "parameters", name)))
    return found


def parameter_defaults(metadata: Metadata) -> dict[str, str]:
    """In name order. A second declaration must agree with the first, which a check sees to."""
    defaults: dict[str, str] = {}
    for name, default, _ in declarations(metadata):
        defaults.setdefault(name, default)
    return dict(sorted(defaults.items()))
