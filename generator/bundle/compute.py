"""Compute in the APIs' fields: clusters, serverless environments and libraries."""

import hashlib
import json
from collections.abc import Iterable
from typing import Any, NamedTuple

from generator.analyze.binding import UNNAMED, Binding, compute_libraries, project_library
from generator.check.compute import project_script
from generator.check.variables import compute_variable
from generator.model.compute import Compute, Install
from generator.model.files import INIT, in_project, shipped_as
from generator.templating import Templates

DEPLOYED = "${workspace.file_path}"
_ENVIRONMENT_VERSION = "4"
_ROOT_VARIABLE = "GEN_BUNDLE_FILES"


class Bound(NamedTuple):
    """What a task needs in itself, and in its job."""

    task: dict[str, Any]
    job_cluster: dict[str, Any] | None = None
    environment: dict[str, Any] | None = None
    performance_target: str | None = None


def compute_value(name: str, compute: Compute) -> Any:
    """The value of a compute's variable."""
    if compute.serverless:
        return _environment(compute, (library for library, _ in compute_libraries(name, compute)))
    return compute.existing_cluster_id or _cluster(name, compute)


def bind(binding: Binding, is_notebook: bool, from_git: bool) -> Bound:
    name, compute, declared = binding
    libraries = [library for library, _ in (*(compute_libraries(name, compute) if compute else ()), *declared)]
    variable = compute and f"${{var.{compute_variable(name, compute)}}}"
    if compute and (serverless := compute.serverless):
        # A notebook is given an environment only on request: workspaces have refused the key on one.
        if is_notebook and not libraries and not serverless.environment_version:
            return Bound({}, performance_target=serverless.performance_target)
        key, spec = name, variable if name != UNNAMED and not declared else _environment(compute, libraries)
        if declared:
            key = f"{name[:90]}_{_digest(spec)}"
        return Bound(
            {"environment_key": key}, None, {"environment_key": key, "spec": spec}, serverless.performance_target
        )
    # The CLI stages a relative path in `artifact_path`, but translates none in a job with a Git source.
    located = _unique(_located(library, DEPLOYED if from_git else "..") for library in libraries)
    fields = {"libraries": located} if located else {}
    if compute is None:
        return Bound(fields)
    if compute.existing_cluster_id:
        return Bound({"existing_cluster_id": variable, **fields})
    return Bound({"job_cluster_key": name, **fields}, {"job_cluster_key": name, "new_cluster": variable})


def install_scripts(computes: dict[str, Compute], templates: Templates) -> dict[str, str]:
    return {
        _install_script(name, compute.install): templates.render(
            "init.sh.j2",
            name=name,
            install=compute.install,
            drivers=[shipped_as(driver) if in_project(driver) else driver for driver in compute.install.jdbc_drivers],
            root_variable=_ROOT_VARIABLE,
        )
        for name, compute in computes.items()
        if compute.install
    }


def _install_script(name: str, install: Install) -> str:
    """Named after what it installs, since targets can differ in that."""
    return f"{INIT}/install_{name}_{_digest(install.model_dump())}.sh"


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:8]


def _cluster(name: str, compute: Compute) -> dict[str, Any]:
    cluster = {key: value for key, value in (compute.cluster or {}).items() if value not in ("", [], {})}
    cluster.pop("autotermination_minutes", None)
    if "autoscale" in cluster:
        cluster.pop("num_workers", None)
    if cluster.get("is_single_node"):
        cluster.setdefault("kind", "CLASSIC_PREVIEW")
    if properties := compute.spark_properties():
        cluster["spark_conf"] = properties
    own = cluster.get("init_scripts", [])
    scripts = [_script(script) for script in (*(own if isinstance(own, list) else ()), *compute.init_scripts)]
    if compute.install:
        scripts.insert(0, {"workspace": {"destination": f"{DEPLOYED}/{_install_script(name, compute.install)}"}})
        if any(map(in_project, compute.install.jdbc_drivers)):
            cluster["spark_env_vars"] = {**cluster.get("spark_env_vars", {}), _ROOT_VARIABLE: DEPLOYED}
    if scripts:
        cluster["init_scripts"] = scripts
    return dict(sorted(cluster.items()))


def _script(script: Any) -> Any:
    """The CLI never translates an init script's path."""
    file = project_script(script)
    return {"workspace": {"destination": f"{DEPLOYED}/{shipped_as(file, INIT)}"}} if file else script


def _environment(compute: Compute, libraries: Iterable[dict[str, Any]]) -> dict[str, Any]:
    version = compute.serverless and compute.serverless.environment_version
    spec: dict[str, Any] = {"environment_version": version or _ENVIRONMENT_VERSION}
    for library in _unique(_located(library, DEPLOYED) for library in libraries):
        ((kind, value),) = library.items()
        line = value["package"] if isinstance(value, dict) else f"-r {value}" if kind == "requirements" else value
        spec.setdefault("java_dependencies" if kind == "jar" else "dependencies", []).append(line)
    return spec


def _located(library: Any, root: str) -> Any:
    file = project_library(library)
    return {file[0]: f"{root}/{shipped_as(file[1])}"} if file else library


def _unique(libraries: Iterable[Any]) -> list[Any]:
    return list({repr(library): library for library in libraries}.values())
