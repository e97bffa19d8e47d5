"""A job that runs as an identity of its own needs that identity to read the bundle and start the sub-jobs."""

from generator.analyze.warehouse import Warehouse
from generator.diagnostics.codes import Code
from generator.diagnostics.report import Report
from generator.jobs.fields import ApiFields
from generator.model.inherited import Identity


def check_run_as(warehouse: Warehouse, target: str, report: Report) -> None:
    """The build grants a target's `run_as` what it needs. One job's is not given every other job unasked."""
    project = warehouse.metadata.variants[target].project
    settings = project.targets[target]
    # Who is in a group is known only to the workspace.
    if any(permission.group_name and permission.level != "CAN_VIEW" for permission in settings.permissions):
        return
    for path, level in project.job_levels().items():
        fields = ApiFields(level.raw_job).texts("run_as")
        identity = Identity.model_construct(None, **fields)
        if len(fields) != 1 or identity.is_the_deployer or settings.lets_run(fields):
            continue
        if settings.run_as and settings.run_as.model_dump(exclude_none=True) == fields:
            continue
        message = (
            f"unless it deploys the bundle, `{min(fields.values())}` can neither read its files nor start its jobs; "
            "give it `CAN_RUN` under each target's `permissions`, or make it the target's `run_as`"
        )
        report.warn(Code.INVALID_TARGET, message, *path, "raw_job", "run_as")
