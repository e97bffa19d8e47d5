"""Each library must be one that its compute can install."""

import re
from typing import Any

from generator.analyze.binding import libraries_in_use
from generator.analyze.warehouse import Warehouse
from generator.diagnostics.codes import Code
from generator.diagnostics.report import Report
from generator.jobs.fields import ApiFields
from generator.jobs.references import has_bundle_reference, starts_with_bundle_reference
from generator.model.files import in_project
from generator.model.pip_lines import passes_the_cli
from generator.model.project import Project

#: To pip, these name a folder or a source archive, and not a package.
_SOURCE_TO_BUILD = re.compile(r"(\.\.?|[\w./-]*(/[\w.-]*|\.tar\.gz|\.zip))(\[[\w, -]*\])?")
#: pip's options that name a file or a folder.
_OPTION_WITH_PATH = re.compile(r"(?:-[cef]\s*|--(?:constraint|editable|find-links)[\s=]+)(\S+)")


def check_libraries(warehouse: Warehouse, target: str, report: Report) -> None:
    variant = warehouse.metadata.variants[target]
    for (path, serverless), library in libraries_in_use(warehouse, variant).items():
        fault = _fault_anywhere(library)
        if serverless and not fault:
            fault = _fault_on_serverless(library) or _fault_of_line(library, variant.project, target)
        if fault:
            report.error(Code.INVALID_LIBRARY, fault, *path)


def _fault_anywhere(library: Any) -> str | None:
    if not isinstance(library, dict):  # It is a variable as a whole.
        return None
    if len(library) != 1:
        return "a library has exactly one of `whl`, `jar`, `pypi`, `maven`, `cran` and `requirements`"
    if "egg" in library:
        return "Databricks no longer installs eggs; build a wheel"
    package = ApiFields(library).part("pypi").text("package")
    if _SOURCE_TO_BUILD.fullmatch(package) and in_project(package):
        return "of the project's files, only wheels, jars and requirements can be libraries; build a wheel"
    return None


def _fault_on_serverless(library: Any) -> str | None:
    """Serverless has no libraries: the build turns each into a line of the environment's dependencies."""
    if not isinstance(library, dict):
        return "on serverless, a library cannot be a variable as a whole"
    if library.keys() & {"maven", "cran"}:
        return "serverless takes no Maven or CRAN library; use a cluster, or a jar in a Volume"
    if not isinstance(library.get("pypi", {}), dict):
        return "on serverless, a library cannot be a variable as a whole"
    if "jar" in library and not (
        library["jar"].startswith("/Volumes/") or starts_with_bundle_reference(library["jar"])
    ):
        return "serverless takes jars from a Volume only"
    if "repo" in ApiFields(library).part("pypi").fields:
        return "on serverless, give another index as a line of `dependencies`: `--index-url URL`"
    return None


def _fault_of_line(library: dict[str, Any], project: Project, target: str) -> str | None:
    line = ApiFields(library).part("pypi").text("package")
    option = _OPTION_WITH_PATH.fullmatch(line)
    if option and in_project(option[1]):
        return f"`{option[1]}` does not ship with the bundle; give a workspace or Volumes path, or an address"
    if has_bundle_reference(line):
        deployed = project.resolved(line, target)
        if not has_bundle_reference(deployed) and not passes_the_cli(deployed):
            return f"the CLI would take `{deployed}` for a local file; write this line without a variable"
    return None
