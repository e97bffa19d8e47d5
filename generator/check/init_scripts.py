"""Init scripts must lie where a cluster can read them."""

import re
from collections.abc import Iterator
from typing import Any

from generator.analyze.shipping import init_scripts
from generator.diagnostics.codes import Code
from generator.diagnostics.report import Report
from generator.model.compute import Compute, azure_key_property
from generator.model.project import Project

_ON_ABFSS = re.compile(r"abfss://[^@/]+@([^/]+)\.dfs\.core\.windows\.net/.")


def check_init_scripts(project: Project, report: Report) -> None:
    for name, compute in project.compute.items():
        if compute.cluster is None:
            continue
        for path, script in init_scripts(compute):
            for message in script_faults(script, compute):
                report.error(Code.INVALID_COMPUTE, message, "compute", name, *path)


def script_faults(script: Any, compute: Compute) -> Iterator[str]:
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
