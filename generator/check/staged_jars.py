"""A cluster with Unity Catalog may refuse a jar that is a workspace file."""

from generator.analyze.binding import libraries_in_use, project_library
from generator.analyze.warehouse import Warehouse
from generator.diagnostics.codes import Code
from generator.diagnostics.report import Report


def check_staged_jars(warehouse: Warehouse, target: str, report: Report) -> None:
    """Only a warning: Databricks' own examples want a Volume, and the API's reference allows the workspace."""
    variant = warehouse.metadata.variants[target]
    project = variant.project
    staged_in = project.resolved(project.targets[target].artifact_path or project.artifact_path or "", target)
    if staged_in.startswith(("/Volumes/", "${var.")):
        return
    for (path, on_serverless), library in libraries_in_use(warehouse, variant).items():
        file = project_library(library)
        if file and file[0] == "jar" and not on_serverless:
            message = (
                f"in `{target}` the CLI stages this jar in the workspace, from where a cluster with Unity Catalog "
                "may refuse it; set the target's `artifact_path` to a Volume"
            )
            report.warn(Code.INVALID_LIBRARY, message, *path)
