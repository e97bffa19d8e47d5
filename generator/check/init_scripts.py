"""Init scripts must lie where a cluster can read them."""

import posixpath
import re
from collections.abc import Iterator
from typing import Any

from generator.analyze.shipping import init_scripts, project_script
from generator.analyze.warehouse import Warehouse
from generator.check.clusters import access_mode
from generator.diagnostics.codes import Code
from generator.diagnostics.problems import Place
from generator.diagnostics.report import Report
from generator.model.clusters import ACCESS_MODE, AUTOMATIC, STANDARD
from generator.model.compute import Compute, azure_key_property
from generator.model.files import INIT, ProjectFiles, shipped_as
from generator.model.project import Project

_ON_ABFSS = re.compile(r"abfss://[^@/]+@([^/]+)\.dfs\.core\.windows\.net/.")
_IN_A_VOLUME = re.compile(r"(?<![\w.-])/Volumes/")
_NO_VOLUMES = "an init script that is a workspace file cannot read a Volume"
_NOT_IN_STANDARD_MODE = f"standard access mode runs no init script from the workspace; set `{ACCESS_MODE}: SINGLE_USER`"


def check_init_scripts(warehouse: Warehouse, target: str, report: Report) -> None:
    project = warehouse.metadata.variants[target].project
    for name, compute in project.compute.items():
        if compute.cluster is None:
            continue
        mode = access_mode(compute.cluster, project, target)
        has_workspace_script = bool(compute.scripted_install)
        if compute.scripted_install and mode in STANDARD:
            message = f"`install` generates an init script, and {_NOT_IN_STANDARD_MODE}, or use `libraries`"
            report.error(Code.INVALID_COMPUTE, message, "compute", name, "install")
        _check_install(name, compute, report)
        for path, script in init_scripts(compute):
            for message in script_faults(script, compute, project, target):
                report.error(Code.INVALID_COMPUTE, message, "compute", name, *path)
            _check_text(script, warehouse.metadata.files, report)
            has_workspace_script |= isinstance(script, dict) and "workspace" in script
        if has_workspace_script and mode in AUTOMATIC:
            message = f"Databricks may choose standard access mode, and {_NOT_IN_STANDARD_MODE}"
            report.warn(Code.INVALID_COMPUTE, message, "compute", name, "cluster", ACCESS_MODE)


def _check_install(name: str, compute: Compute, report: Report) -> None:
    if not compute.install:
        return
    for key in ("python_packages", "system_packages"):
        for index, package in enumerate(getattr(compute.install, key)):
            if _IN_A_VOLUME.search(package) and (key, index) not in compute.install.libraries():
                message = f"{_NO_VOLUMES}; install this from a script of your own in a Volume"
                report.error(Code.INVALID_COMPUTE, message, "compute", name, "install", key, index)


def _check_text(script: Any, files: ProjectFiles, report: Report) -> None:
    """Only a warning, since a script may name a Volume without reading it."""
    path = project_script(script)
    file = files.found.get(posixpath.normpath(path)) if path else None
    if not path or not file:
        return
    text = files.shipped.get(shipped_as(path, INIT), b"").decode(errors="replace")
    for number, line in enumerate(text.split("\n"), 1):
        if _IN_A_VOLUME.search(line) and not line.lstrip().startswith("#"):
            message = f"{_NO_VOLUMES}; if this one must, keep it in a Volume too"
            report.at(Place(file.as_posix(), number), Code.INVALID_COMPUTE, message, warning=True)
            return


def script_faults(script: Any, compute: Compute, project: Project, target: str) -> Iterator[str]:
    if not isinstance(script, dict) or not all(isinstance(location, dict) for location in script.values()):
        return  # A variable stands for it, or for its location.
    if len(script) != 1:
        yield "an init script has exactly one location"
    for storage, location in script.items():
        destination, properties = location["destination"], compute.spark_properties()
        if storage == "dbfs":
            yield "Databricks no longer runs init scripts from DBFS; use a project file or a Volume"
        elif storage == "workspace" and re.match(r"\w+://", destination):
            yield "an init script is a project file, or a workspace, Volumes, s3://, abfss:// or gs:// location"
        elif storage == "workspace" and access_mode(compute.cluster or {}, project, target) in STANDARD:
            yield f"{_NOT_IN_STANDARD_MODE}, or keep the script in a Volume"
        elif storage == "s3" and not (location.get("region") or location.get("endpoint")):
            yield f"a script on S3 needs its region: `{{s3: {{destination: {destination}, region: REGION}}}}`"
        elif storage == "abfss":
            match = _ON_ABFSS.match(destination)
            if not match:
                yield "an ABFSS location reads abfss://CONTAINER@ACCOUNT.dfs.core.windows.net/PATH"
            elif azure_key_property(match[1]) not in properties:
                yield f'this needs the account\'s key: `azure_storage: {{{match[1]}: "{{{{secrets/SCOPE/KEY}}}}"}}`'
        elif storage == "gcs":
            signed_in = "google_service_account" in (compute.cluster or {}).get("gcp_attributes", ())
            if not signed_in and "spark.hadoop.fs.gs.auth.service.account.private.key" not in properties:
                yield "a script on GCS needs `google_storage`, or `gcp_attributes.google_service_account`"
