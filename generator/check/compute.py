"""Compute that Databricks would refuse, or that the CLI would silently change."""

import re
from collections.abc import Iterator
from typing import Any

from generator.analyze.shipping import init_scripts
from generator.diagnostics.codes import Code
from generator.diagnostics.problems import KeyPath
from generator.diagnostics.report import Report
from generator.jobs.references import is_secret_reference
from generator.model.compute import Compute, azure_key_property
from generator.model.project import Project
from generator.reader.metadata import Variant

_SECRET_KEY = re.compile(
    r"(secret|password|passwd|token|(secret|private|access|api|account)[._]key([._]id)?)$|account\.key\.|client\.secret\.|sas\.fixed\.token",
    re.IGNORECASE,
)
#: With a pool, the CLI clears all of a cloud's attributes but these.
_KEPT_WITH_POOL = {
    "aws_attributes": "instance_profile_arn",
    "azure_attributes": None,
    "gcp_attributes": "google_service_account",
}
Faults = Iterator[tuple[str, KeyPath]]


def check_compute(variant: Variant, target: str, report: Report) -> None:
    for name, compute in variant.project.compute.items():
        if compute.cluster is None:
            continue
        faults: list[tuple[str, KeyPath]] = [
            (message, ("cluster", *path)) for message, path in cluster_faults(compute.cluster)
        ]
        faults += literal_secrets(
            {"cluster": compute.cluster, "spark_conf": compute.spark_conf}, variant.project, target
        )
        for path, script in init_scripts(compute):
            faults += [(message, path) for message in script_faults(script, compute)]
        for message, path in faults:
            report.error(Code.INVALID_COMPUTE, message, "compute", name, *path)


def cluster_faults(cluster: dict[str, Any]) -> Faults:
    pooled, single = cluster.get("instance_pool_id"), cluster.get("is_single_node")
    conf = cluster.get("spark_conf")
    legacy_single = isinstance(conf, dict) and conf.get("spark.databricks.cluster.profile") == "singleNode"
    if not cluster.get("policy_id"):
        if not cluster.get("spark_version"):
            yield "a cluster needs a `spark_version`, unless a policy supplies it", ()
        if not (cluster.get("node_type_id") or pooled):
            yield "a cluster needs a `node_type_id` or an `instance_pool_id`, unless a policy supplies it", ()
        if not ("num_workers" in cluster or "autoscale" in cluster or single or legacy_single):
            yield (
                "a cluster needs `num_workers`, `autoscale` or `is_single_node: true`, unless a policy supplies it",
                (),
            )
        if cluster.get("num_workers") == 0 and not ("autoscale" in cluster or single or legacy_single):
            yield "a cluster without workers runs nothing; for one node, set `is_single_node: true`", ("num_workers",)
    if cluster.get("num_workers") and "autoscale" in cluster:
        yield "`num_workers` and `autoscale` exclude each other; keep one", ("autoscale",)
    if (single or legacy_single) and (cluster.get("num_workers") or "autoscale" in cluster):
        yield "a single-node cluster has no workers", ("autoscale" if "autoscale" in cluster else "num_workers",)
    if isinstance(workers := cluster.get("num_workers"), int) and workers < 0:
        yield "`num_workers` cannot be negative", ("num_workers",)
    if isinstance(scale := cluster.get("autoscale"), dict):
        low, high = scale.get("min_workers"), scale.get("max_workers")
        if isinstance(low, int) and isinstance(high, int) and low > high:
            yield f"`min_workers` ({low}) is above `max_workers` ({high})", ("autoscale",)
        if None in (low, high) and not cluster.get("policy_id"):
            yield "`autoscale` needs `min_workers` and `max_workers`", ("autoscale",)
    for key, reason in (("cluster_name", "is named after its run"), ("autotermination_minutes", "ends with its run")):
        if cluster.get(key):
            yield f"a job cluster {reason}, and Databricks refuses `{key}`; remove it", (key,)
    if pooled:
        yield from _pool_faults(cluster)
    elif cluster.get("driver_instance_pool_id"):
        yield "without an `instance_pool_id` for the workers, the CLI would drop this", ("driver_instance_pool_id",)


def _pool_faults(cluster: dict[str, Any]) -> Faults:
    for key in ("node_type_id", "driver_node_type_id", "enable_elastic_disk"):
        if cluster.get(key):
            yield f"the pool decides `{key}`, and the CLI would drop it; give one or the other", (key,)
    for cloud, kept in _KEPT_WITH_POOL.items():
        for key in cluster[cloud] if isinstance(cluster.get(cloud), dict) else ():
            if key != kept:
                yield (
                    f"the pool decides `{cloud}.{key}`, and the CLI would drop it; remove it, or set it to null",
                    (cloud, key),
                )


def literal_secrets(settings: dict[str, Any], project: Project, target: str, path: KeyPath = ()) -> Faults:
    for key, value in settings.items():
        if isinstance(value, dict) and key != "custom_tags":
            yield from literal_secrets(value, project, target, (*path, key))
        elif isinstance(value, str) and not is_secret_reference(project.resolved(value, target)):
            if "{{secrets" in value:
                yield "a secret reference must be the whole value, in the form {{secrets/SCOPE/KEY}}", (*path, key)
            elif _SECRET_KEY.search(key) and value.lower() not in ("", "true", "false"):
                yield (
                    f'`{key}` holds a secret, so it must be a reference, in quotes: "{{{{secrets/SCOPE/KEY}}}}"',
                    (*path, key),
                )


def script_faults(script: Any, compute: Compute) -> Iterator[str]:
    if not isinstance(script, dict) or not all(isinstance(location, dict) for location in script.values()):
        return  # a bundle variable
    if len(script) != 1:
        yield "an init script has exactly one location"
    for storage, location in script.items():
        destination, properties = location["destination"], compute.spark_properties()
        if storage == "dbfs":
            yield "Databricks no longer runs init scripts from DBFS; use a project file or a Volume"
        elif storage == "workspace" and re.match(r"\w+://", destination):
            yield "an init script is a project file, or a workspace, Volumes, s3://, abfss:// or gs:// location"
        elif storage == "s3" and not (location.get("region") or location.get("endpoint")):
            yield f"a script on S3 needs its region: `{{s3: {{destination: {destination}, region: REGION}}}}`"
        elif storage == "abfss":
            if not (match := re.match(r"abfss://[^@/]+@([^/]+)\.dfs\.core\.windows\.net/.", destination)):
                yield "an ABFSS location reads abfss://CONTAINER@ACCOUNT.dfs.core.windows.net/PATH"
            elif azure_key_property(match[1]) not in properties:
                yield f'this needs the account\'s key: `azure_storage: {{{match[1]}: "{{{{secrets/SCOPE/KEY}}}}"}}`'
        elif storage == "gcs":
            signed_in = "google_service_account" in (compute.cluster or {}).get("gcp_attributes", ())
            if not signed_in and "spark.hadoop.fs.gs.auth.service.account.private.key" not in properties:
                yield "a script on GCS needs `google_storage`, or `gcp_attributes.google_service_account`"
