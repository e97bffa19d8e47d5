"""Clusters that Databricks would refuse, or that the CLI would silently change."""

from collections.abc import Iterator, Mapping
from typing import Any

from generator.diagnostics.codes import Code
from generator.diagnostics.problems import KeyPath
from generator.diagnostics.report import Report
from generator.jobs.fields import ApiFields
from generator.model.clusters import ACCESS_MODE
from generator.model.project import Project

#: With a pool, the CLI clears all of a cloud's attributes but these.
_KEPT_WITH_POOL = {
    "aws_attributes": "instance_profile_arn",
    "azure_attributes": None,
    "gcp_attributes": "google_service_account",
}
#: Each is a message, and the path of its value within the settings that were looked at.
Faults = Iterator[tuple[str, KeyPath]]


def check_clusters(project: Project, report: Report) -> None:
    for name, compute in project.compute.items():
        if compute.cluster is not None:
            for message, path in cluster_faults(compute.cluster):
                report.error(Code.INVALID_COMPUTE, message, "compute", name, "cluster", *path)


def access_mode(cluster: Mapping[str, Any], project: Project, target: str) -> str:
    """The mode that a cluster states, with the target's value for a variable."""
    return project.resolved(ApiFields(cluster).text(ACCESS_MODE), target)


def cluster_faults(cluster: dict[str, Any]) -> Faults:
    if not cluster.get("policy_id"):
        yield from _gaps(cluster)
    yield from _size_faults(cluster)
    for key, reason in (("cluster_name", "is named after its run"), ("autotermination_minutes", "ends with its run")):
        if cluster.get(key):
            yield f"a job cluster {reason}, and Databricks refuses `{key}`; remove it", (key,)
    if cluster.get("instance_pool_id"):
        yield from _pool_faults(cluster)
    elif cluster.get("driver_instance_pool_id"):
        yield "without an `instance_pool_id` for the workers, the CLI would drop this", ("driver_instance_pool_id",)


def _gaps(cluster: dict[str, Any]) -> Faults:
    """What a cluster must say itself when it has no policy, whose values we cannot see."""
    if not cluster.get("spark_version"):
        yield "a cluster needs a `spark_version`, unless a policy supplies it", ()
    if not (cluster.get("node_type_id") or cluster.get("instance_pool_id")):
        yield "a cluster needs a `node_type_id` or an `instance_pool_id`, unless a policy supplies it", ()
    scale = cluster.get("autoscale")
    if isinstance(scale, dict) and None in (scale.get("min_workers"), scale.get("max_workers")):
        yield "`autoscale` needs `min_workers` and `max_workers`", ("autoscale",)
    if "autoscale" in cluster or _is_single_node(cluster):
        return
    if "num_workers" not in cluster:
        yield "a cluster needs `num_workers`, `autoscale` or `is_single_node: true`, unless a policy supplies it", ()
    elif cluster["num_workers"] == 0:
        yield "a cluster without workers runs nothing; for one node, set `is_single_node: true`", ("num_workers",)


def _size_faults(cluster: dict[str, Any]) -> Faults:
    workers, scales = cluster.get("num_workers"), "autoscale" in cluster
    if workers and scales:
        yield "`num_workers` and `autoscale` exclude each other; keep one", ("autoscale",)
    if _is_single_node(cluster) and (workers or scales):
        yield "a single-node cluster has no workers", ("autoscale" if scales else "num_workers",)
    # A variable may stand for any of these numbers, and then only a deploy knows it.
    if isinstance(workers, int) and workers < 0:
        yield "`num_workers` cannot be negative", ("num_workers",)
    scale = ApiFields(cluster).part("autoscale").fields
    low, high = scale.get("min_workers"), scale.get("max_workers")
    if isinstance(low, int) and isinstance(high, int) and low > high:
        yield f"`min_workers` ({low}) is above `max_workers` ({high})", ("autoscale",)


def _is_single_node(cluster: dict[str, Any]) -> bool:
    # The profile is the API's older way to say it, and exported jobs still have it.
    profile = ApiFields(cluster).part("spark_conf").text("spark.databricks.cluster.profile")
    return bool(cluster.get("is_single_node")) or profile == "singleNode"


def _pool_faults(cluster: dict[str, Any]) -> Faults:
    for key in ("node_type_id", "driver_node_type_id", "enable_elastic_disk"):
        if cluster.get(key):
            yield f"the pool decides `{key}`, and the CLI would drop it; give one or the other", (key,)
    for cloud, kept in _KEPT_WITH_POOL.items():
        for key in ApiFields(cluster).part(cloud).fields:
            if key != kept:
                message = f"the pool decides `{cloud}.{key}`, and the CLI would drop it; remove it, or set it to null"
                yield message, (cloud, key)
