"""A catalog or a schema prefix that names whoever deploys."""

from generator.diagnostics.codes import Code
from generator.diagnostics.report import Report
from generator.jobs.current_user import SHORT_NAME, user_fields
from generator.model.project import Project

#: What each holds that Unity Catalog refuses in a name.
_UNFIT = {"userName": "the dots of an e-mail address", "displayName": "spaces"}


def check_user_names(project: Project, name: str, report: Report) -> None:
    target = project.targets[name]
    for key in ("catalog", "schema_prefix"):
        fields = user_fields(project.resolved(getattr(target, key) or "", name))
        for field in sorted(_UNFIT.keys() & fields):
            message = f"a user's `{field}` holds {_UNFIT[field]}, which Unity Catalog refuses; use `{SHORT_NAME}`"
            report.error(Code.INVALID_NAME, message, key)
        if fields and _shares_its_root(project, name):
            message = (
                f"each user gets their own tables in `{name}`, but all deploy over one copy of its jobs; "
                f"put `{SHORT_NAME}` in its `root_path`"
            )
            report.warn(Code.INVALID_TARGET, message, key)


def _shares_its_root(project: Project, name: str) -> bool:
    root = project.targets[name].root_path
    if not root:
        return project.mode(name) == "production"
    return not root.startswith("~") and not user_fields(project.resolved(root, name))
