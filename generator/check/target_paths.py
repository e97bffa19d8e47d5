"""Where a target deploys must fit its mode."""

from generator.diagnostics.codes import Code
from generator.diagnostics.report import Report
from generator.jobs.references import bundle_references
from generator.model.project import Project


def check_target_paths(project: Project, name: str, report: Report) -> None:
    target = project.targets[name]
    paths = {"root_path": target.root_path, "artifact_path": target.artifact_path or project.artifact_path}
    for key, path in paths.items():
        if path and project.mode(name) == "development" and not _is_personal(path):
            message = (
                f"in development mode the CLI wants each developer's own `{key}` for `{name}`; "
                "put `${workspace.current_user.short_name}` in it"
            )
            report.error(Code.INVALID_TARGET, message, key)
    if (target.root_path or "").startswith(("/Workspace/Shared", "/Shared")):
        message = "every user can change files under /Workspace/Shared, and the CLI warns of it"
        report.warn(Code.INVALID_TARGET, message, "root_path")


def _is_personal(path: str) -> bool:
    names_the_user = any(reference.parts[0] == "workspace" for reference in bundle_references(path))
    return path.startswith("~") or names_the_user or "@" in path
