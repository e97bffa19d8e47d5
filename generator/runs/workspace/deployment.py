"""A target's jobs, found through the record that `databricks bundle deploy` leaves in the workspace."""

import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from databricks.sdk import WorkspaceClient
from databricks.sdk.errors import NotFound

from generator.bundle.resolve import resolve_bundle
from generator.compiler import Compilation
from generator.diagnostics.problems import Refusal
from generator.jobs.references import bundle_references
from generator.runs.flow import Job
from generator.runs.selection import Needs, needs_of, role


@dataclass(frozen=True)
class Deployment:
    client: WorkspaceClient
    target: str
    jobs: Mapping[str, Job]  # As the metadata has them now, which may be ahead of the workspace.
    needs: Needs
    ids: Mapping[str, int]

    def key_of(self, job_id: int | None) -> str | None:
        return next((key for key in self.ids if self.ids[key] == job_id), None)

    def outermost(self) -> list[str]:
        """The deployed workflows and batches."""
        return [key for key in self.ids if role(self.jobs.get(key, {})) in ("workflow", "batch")]

    def settings(self, key: str) -> Job:
        """A job as it is deployed."""
        try:
            if key in self.ids and (settings := self.client.jobs.get(self.ids[key]).settings):
                return settings.as_dict()
        except NotFound:
            pass
        raise Refusal(f"the job `{key}` is not deployed to {self.target}; {_deploy(self.target)}")


def find_deployment(
    client: WorkspaceClient, compilation: Compilation, target: str, deployed_by: str | None = None
) -> Deployment:
    """A root under `~` is one user's copy: that of whoever has signed in, unless `deployed_by` names another."""
    user = deployed_by or client.current_user.me().user_name or ""
    known = {f"var.{name[11:]}": value for name, value in os.environ.items() if name.startswith("BUNDLE_VAR_")}
    known["workspace.current_user.userName"] = user
    known["workspace.current_user.short_name"] = re.sub(r"[\W_]+", "_", user.partition("@")[0]).strip("_")
    bundle = resolve_bundle(compilation.files, target, known)
    root = bundle.get("workspace", {}).get("root_path") or f"~/.bundle/{bundle['bundle']['name']}/{target}"
    for reference in bundle_references(root):
        hint = f"; set BUNDLE_VAR_{reference.variable}" if reference.variable else ""
        raise Refusal(f"the root_path of {target} holds {reference}, which only a deploy knows{hint}")
    root = (f"/Workspace/Users/{user}{root[1:]}" if root.startswith("~") else root).rstrip("/")
    path = f"{root}/state/metadata.json"
    try:
        with client.workspace.download(path) as file:
            deployed: dict[str, Any] = json.loads(file.read())["config"]["resources"].get("jobs", {})
        ids = {key: int(job["id"]) for key, job in deployed.items() if job.get("id")}
    except NotFound:
        other = ", or name another user's copy with --deployed-by" if user in root else ""
        raise Refusal(f"{target} is not deployed at {root} on {client.config.host}; {_deploy(target)}{other}") from None
    except (ValueError, LookupError, TypeError, AttributeError):
        raise Refusal(f"{path} is not the record of a deploy; {_deploy(target)}") from None
    jobs = {key: job for key, job in bundle.get("resources", {}).get("jobs", {}).items() if role(job)}
    return Deployment(client, target, jobs, needs_of(compilation), ids)


def _deploy(target: str) -> str:
    return f"run `databricks bundle deploy -t {target}`"
