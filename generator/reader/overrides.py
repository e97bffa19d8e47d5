"""Merges a target's overrides over the project. The CLI would replace a cluster whole and append to lists."""

from typing import Any

from generator.diagnostics.codes import Code
from generator.diagnostics.problems import KeyPath, suggest
from generator.diagnostics.report import Report
from generator.model.alerts import Alerts
from generator.model.compute import CLUSTER_ONLY
from generator.model.inherited import JobSettings, TaskSettings
from generator.model.project import Batch, Defaults, Workflow

#: Setting a key of one group removes the base's keys of the other groups in its row.
_ALTERNATIVES = (
    (("cluster", *CLUSTER_ONLY), ("existing_cluster_id",), ("serverless",)),
    (("num_workers",), ("autoscale",)),
    (("node_type_id", "driver_node_type_id"), ("instance_pool_id", "driver_instance_pool_id")),
    (("schedule",), ("trigger",)),
    (("file_arrival",), ("table_update",), ("periodic",)),
    (("branch",), ("tag",), ("commit",)),
)
_RUNNING = {*TaskSettings.model_fields, *JobSettings.model_fields, *Alerts.model_fields, "description"}
#: The notebooks and the plan are the same for every target, so what shapes them cannot be overridden.
_OVERRIDABLE = {
    "defaults": _RUNNING & set(Defaults.model_fields),
    "batches": _RUNNING & set(Batch.model_fields),
    "workflows": set(Workflow.model_fields) - {"targets"},
    "loads": _RUNNING - set(JobSettings.model_fields),
}
_NOUNS = {"compute": "compute", "batches": "batch", "workflows": "workflow", "loads": "load"}


def overlaid(base: Any, override: Any) -> Any:
    """Mappings merge by key, `null` removes a key, and anything else is replaced.

    >>> overlaid({"num_workers": "2", "spark_version": "17"}, {"autoscale": {"max_workers": "8"}})
    {'spark_version': '17', 'autoscale': {'max_workers': '8'}}
    """
    if not (isinstance(base, dict) and isinstance(override, dict)):
        return override
    chosen = {key for key, value in override.items() if value is not None or key == "serverless"}
    displaced = {
        key
        for row in _ALTERNATIVES
        if any(group[0] in chosen for group in row)
        for group in row
        if group[0] not in chosen
        for key in group
    }
    result = {key: value for key, value in base.items() if key not in displaced}
    result |= {key: overlaid(result.get(key), override[key]) for key in override if key in chosen}
    return {key: value for key, value in result.items() if key in chosen or key not in override}


def allowed_overrides(section: str, override: Any, base: Any, report: Report, target: str) -> Any:
    """A target's override of one section, without what it may not say."""
    path = ("targets", target, section)
    if section == "defaults":
        return _allowed_keys(override, section, report, path)
    if section not in _NOUNS:
        return override
    kept = {}
    for name, entry in override.items():
        if name in (base or {}):
            kept[name] = _allowed_keys(entry or {}, section, report, (*path, name))
        else:
            report.unknown(
                Code.NOT_OVERRIDABLE,
                _NOUNS[section],
                name,
                base or {},
                report.place(*path, name),
                "a target can only override",
            )
    return kept


def _allowed_keys(entry: Any, section: str, report: Report, path: KeyPath) -> Any:
    if section not in _OVERRIDABLE or not isinstance(entry, dict):
        return entry
    allowed = _OVERRIDABLE[section]
    for key in entry.keys() - allowed:
        hint = suggest(key, allowed) or "; notebooks, tables and the order of loads are the same for every target"
        report.error(Code.NOT_OVERRIDABLE, f"a target cannot override `{key}` under `{section}`{hint}", *path, key)
    return {key: value for key, value in entry.items() if key in allowed}
