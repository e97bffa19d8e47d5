"""`databricks.yml`: the targets, and the variables through which they differ."""

from collections.abc import Iterable
from typing import Any

from generator.analyze.warehouse import Warehouse
from generator.bundle.compute import compute_value
from generator.check import variables
from generator.model.files import EXTRA
from generator.model.limits import MIN_CLI_VERSION
from generator.model.project import Project
from generator.model.targets import Deployment

ROOT_FILE = "databricks.yml"
RESOURCES = "resources"
#: Production mode wants one root for all who deploy.
_PRODUCTION_ROOT = "/Workspace/Production/.bundle/${bundle.name}/${bundle.target}"


def root_file(warehouse: Warehouse, paths: Iterable[str]) -> dict[str, Any]:
    """`paths` are the bundle's other files."""
    project, paths = warehouse.project, sorted(paths)
    base = _values(project, warehouse)
    by_target = {
        name: _values(variant.project, warehouse, name) for name, variant in warehouse.metadata.variants.items()
    }
    declared = base | {
        name: value for values in by_target.values() for name, value in values.items() if name not in base
    }
    includes = {
        f"{EXTRA}/*.{path.rpartition('.')[2]}"
        for path in paths
        if path.startswith(f"{EXTRA}/") and path.count("/") == 1 and path.endswith((".yml", ".yaml"))
    }
    return _given(
        bundle=_given(
            name=project.project, databricks_cli_version=f">= {MIN_CLI_VERSION}", deployment=_deployment(project)
        ),
        include=[f"{RESOURCES}/*.yml", *sorted(includes)],
        # Without this, a bundle in a git-ignored folder would deploy its jobs and none of their files.
        sync={
            "include": sorted({f"{path.partition('/')[0]}/**" for path in paths if "/" in path} - {f"{RESOURCES}/**"})
        },
        workspace=_given(artifact_path=project.artifact_path),
        variables={name: _declaration(*declared[name]) for name in sorted(declared)}
        | {name: project.variables[name].model_dump(exclude_none=True) for name in sorted(project.variables)},
        targets={
            name: _target(
                name, project, {key: value for key, (_, value) in values.items() if value != declared[key][1]}
            )
            for name, values in by_target.items()
        },
    )


def _values(project: Project, warehouse: Warehouse, target: str | None = None) -> dict[str, tuple[str, Any]]:
    """Each generated variable's description and value, for a target or before any."""
    settings = project.targets[target] if target else None
    values: dict[str, tuple[str, Any]] = {
        variables.CATALOG: ("The catalog of the tables", target and project.catalog(target))
    }
    if project.prefixed:
        values[variables.SCHEMA_PREFIX] = ("Put before every schema", settings.schema_prefix if settings else "")
    for store, purpose in zip(
        variables.STORES, ("Where runs are recorded", "Where a record goes otherwise"), strict=True
    ):
        values[store] = (purpose, getattr(project, store))
    for name, default in {**warehouse.parameters, **(settings.parameters if settings else {})}.items():
        values[variables.parameter_variable(name)] = (f"The default of the job parameter {name}", default)
    for name, compute in project.compute.items():
        values[variables.compute_variable(name, compute)] = (f"The compute {name}", compute_value(name, compute))
    for key, value in project.git.source().items() if project.git else ():
        values[key] = (f"The {key.removeprefix('git_')} of the Git source", value)
    return values


def _declaration(description: str, default: Any) -> dict[str, Any]:
    return _given(description=description, type="complex" if isinstance(default, dict) else None, default=default)


def _target(name: str, project: Project, values: dict[str, Any]) -> dict[str, Any]:
    """A complex variable is given whole, because the CLI replaces it where it merges everything else."""
    target, mode = project.targets[name], project.mode(name)
    root = target.root_path or (_PRODUCTION_ROOT if mode == "production" else None)
    return _given(
        default=name == project.default_target or None,
        mode=mode,
        bundle=_given(deployment=_deployment(target)),
        workspace=_given(host=target.host, root_path=root, artifact_path=target.artifact_path),
        run_as=target.run_as and target.run_as.model_dump(exclude_none=True),
        permissions=[permission.model_dump(exclude_none=True) for permission in target.permissions],
        presets=_given(name_prefix=None if mode else f"[{name}] ", tags=dict(sorted(target.tags.items()))),
        variables=dict(sorted((values | target.variables).items())),
    )


def _deployment(settings: Deployment) -> dict[str, Any]:
    return _given(lock=_given(enabled=settings.lock), fail_on_active_runs=settings.fail_on_active_runs)


def _given(**fields: Any) -> dict[str, Any]:
    """The CLI warns of every null."""
    return {key: value for key, value in fields.items() if value not in (None, {}, [])}
