"""The parameters that a job declares."""

from collections.abc import Iterable

from generator.bundle.compute import DEPLOYED
from generator.bundle.emitter import OneLine
from generator.check import variables
from generator.model.files import LIB
from generator.model.project import Project, Workflow
from generator.runtime import parameters as ours

#: Declared only where the notebooks are: a parent's value would beat the sub-job's own.
_OF_THE_JOB_ITSELF = {ours.JOB_ID: "{{job.id}}", ours.RUN_ID: "{{job.run_id}}", ours.WORKSPACE_URL: "{{workspace.url}}"}


def job_parameters(project: Project, workflow: Workflow, used: Iterable[str], holds_notebooks: bool) -> list[OneLine]:
    """`workflow` says what `dt` means. The outermost run's values are passed down to every task."""
    grain, zone = workflow.grain or "day", workflow.schedule.time_zone if workflow.schedule else "UTC"
    # Trigger times are UTC. Where that is not yet the delivery's name, genrun converts the instant.
    moment = "iso_date" if (grain, zone) == ("day", "UTC") else "iso_datetime"
    defaults = {
        ours.DT: f"{{{{job.trigger.time.{moment}}}}}",
        ours.ROW_AUDIT_ID: "{{job.run_id}}",
        ours.IS_BACKFILL: "false",
        **{name: f"${{var.{variables.parameter_variable(name)}}}" for name in sorted(used)},
        **{store: f"${{var.{store}}}" for store in variables.STORES},
        ours.CATALOG: f"${{var.{variables.CATALOG}}}",
        **({ours.SCHEMA_PREFIX: f"${{var.{variables.SCHEMA_PREFIX}}}"} if project.prefixed else {}),
        ours.TARGET: "${bundle.target}",
        ours.COMMIT: "${bundle.git.commit}",
        ours.GRAIN: grain,
        ours.TIME_ZONE: zone,
        ours.LIB: f"{DEPLOYED}/{LIB}",
        ours.REPAIR: "{{job.repair_count}}",
        ours.RERUN: "",
        ours.BACKFILL: "",
        **(_OF_THE_JOB_ITSELF if holds_notebooks else {}),
    }
    return [OneLine(name=name, default=default) for name, default in defaults.items()]
