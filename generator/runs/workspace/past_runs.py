"""What `gen runs` shows of a deployed target."""

from dataclasses import dataclass

from generator.runs.runs import JobRun, Node
from generator.runs.workspace.deployment import Deployment
from generator.runs.workspace.records import read_records, with_records
from generator.runs.workspace.runs import RECENT, get_run, history, summary, top_run
from generator.runs.workspace.tree import TreeReader
from generator.runtime.records import Record


@dataclass(frozen=True)
class DeployedRuns:
    deployment: Deployment
    sql_warehouse: str | None

    def latest(self, most: int, dt: str) -> list[JobRun]:
        listed = history(self.deployment, self.deployment.outermost(), None if dt else max(most, RECENT))
        chosen = [run for run in listed if run.dt.startswith(dt)][-most:]
        return [summary(self.deployment, get_run(self.deployment, run.run_id)) for run in chosen]  # With repairs.

    def read(self, run_id: int) -> tuple[JobRun, Node]:
        run, tree = TreeReader(self.deployment).read(top_run(self.deployment, run_id))
        if self.sql_warehouse:
            tree = with_records(tree, read_records(self.deployment, self.sql_warehouse, run=run.row_audit_id))
        return run, tree

    def records(self, load: str | None = None, dt: str | None = None) -> list[Record] | None:
        return read_records(self.deployment, self.sql_warehouse, load=load, dt=dt) if self.sql_warehouse else None
