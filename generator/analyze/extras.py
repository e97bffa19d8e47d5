"""The user's own parts of the bundle: shared modules in `_lib/`, and resource files in `_resources/`."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from generator.diagnostics.codes import Code
from generator.diagnostics.problems import Place
from generator.diagnostics.report import Report
from generator.loads.python import MODULES
from generator.model.files import EXTRA, LIB, NOTEBOOK_HEADER, ProjectFiles
from generator.reader.document import Document, Unreadable, read_text
from generator.reader.yaml_text import parse_yaml

RUNTIME = "genrun"
_SECTIONS = ("resources", "variables", "artifacts")


class Resource(NamedTuple):
    #: Such as `jobs` or `pipelines`.
    type: str
    key: str
    settings: Any
    place: Place


class Extras(NamedTuple):
    resources: tuple[Resource, ...]
    variables: Mapping[str, Place]


def read_extras(files: ProjectFiles, report: Report) -> Extras:
    resources: list[Resource] = []
    variables: dict[str, Place] = {}
    for name, file in files.found.items():
        folder, _, inside = name.partition("/")
        if folder == f"_{LIB}":
            files.copy(name, f"{LIB}/{inside}")
            _check_module(inside, files.shipped.get(f"{LIB}/{inside}", b""), Place(file.as_posix()), report)
        elif folder == "_resources":
            files.copy(name, f"{EXTRA}/{inside}")
            if "/" not in inside and inside.endswith((".yml", ".yaml")):
                try:
                    for document in parse_yaml(read_text(file), file.as_posix(), report.at):
                        _declarations(document, resources, variables, report)
                except Unreadable as fault:
                    report.at(Place(file.as_posix(), fault.line), fault.code, str(fault))
                    report.unread.add(name)
    return Extras(tuple(resources), variables)


def _check_module(path: str, content: bytes, place: Place, report: Report) -> None:
    package = path.partition("/")[0].removesuffix(".py")
    if package.lower() in (RUNTIME, MODULES):
        report.at(place, Code.RESERVED_NAME, f"`{RUNTIME}` and `{MODULES}` are the names of generated packages")
    if content.startswith(NOTEBOOK_HEADER.encode()):
        message = "this line makes the module a notebook, which cannot be imported; remove it"
        report.at(place, Code.UNSHIPPABLE_FILE, message)


def _declarations(document: Document, resources: list[Resource], variables: dict[str, Place], report: Report) -> None:
    def entries(*path: str) -> dict[str, Any]:
        value: Any = document.data
        for key in path:
            value = value.get(key)
        if not isinstance(value, dict | None):
            raise Unreadable(f"`{path[-1]}` must be a mapping of keys to values", document.places[path].line)
        return value or {}

    for key in document.data.keys() - _SECTIONS:
        report.unknown(Code.UNKNOWN_KEY, "key", key, _SECTIONS, document.places[key,])
    for name in entries("variables"):
        variables[name] = document.places["variables", name]
    for kind in entries("resources"):
        for key, settings in entries("resources", kind).items():
            resources.append(Resource(kind, key, settings, document.places["resources", kind, key]))
