"""A job's tags, with ours and its target's, must stay within Databricks' limit."""

from generator.diagnostics.codes import Code
from generator.diagnostics.problems import KeyPath
from generator.diagnostics.report import Report
from generator.jobs.job import ROLE_TAG
from generator.model import limits
from generator.model.project import Project

#: The tags that we put on every job, and the one that development mode adds.
_OUR_TAGS = ("generator", ROLE_TAG, "dev")


def check_tags(project: Project, target: str, report: Report) -> None:
    shared = {*_OUR_TAGS, *project.targets[target].tags, *project.defaults.tags}
    for section, entries in (("batches", project.batches), ("workflows", project.workflows)):
        for name, entry in entries.items():
            if len({*shared, *entry.tags}) <= limits.MAX_TAGS:
                continue
            # The message goes to the nearest level that has tags.
            owner: KeyPath = ()
            if entry.tags:
                owner = (section, name)
            elif project.defaults.tags:
                owner = ("defaults",)
            message = f"a job can have {limits.MAX_TAGS} tags, and {len(_OUR_TAGS)} are taken"
            report.error(Code.OVER_LIMIT, message, *owner, "tags")
