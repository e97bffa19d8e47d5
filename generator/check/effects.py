"""Settings that are valid, but that no task of any target would show."""

from collections.abc import Collection

from generator.analyze.binding import binding
from generator.analyze.warehouse import CheckedLoad, Warehouse
from generator.diagnostics.codes import Code
from generator.diagnostics.problems import KeyPath
from generator.diagnostics.report import Report
from generator.reader.metadata import Variant

_NEEDS = {"retry_interval": "`retries`", "retry_on_timeout": "`retries`", "auto_optimization": "serverless compute"}


def check_effects(warehouse: Warehouse, report: Report) -> None:
    # Targets that override nothing share one variant, which is checked once.
    variants = {id(variant): variant for variant in warehouse.metadata.variants.values()}
    stated: set[KeyPath] = set()
    effective: set[KeyPath] = set()
    for variant in variants.values():
        for path, level in variant.levels():
            for key in _NEEDS:
                if not getattr(level, key):
                    continue
                stated.add((*path, key))
                loads = _loads_below(path, warehouse)
                # A level without loads gets the benefit of the doubt.
                if not loads or any(_shows(key, warehouse.loads[name], variant) for name in loads):
                    effective.add((*path, key))
    for path in stated - effective:
        key = str(path[-1])
        report.error(Code.NO_EFFECT, f"`{key}` has no effect without {_NEEDS[key]}", *path)


def _loads_below(path: KeyPath, warehouse: Warehouse) -> Collection[str]:
    """The enabled loads that inherit from the defaults, a batch, or a load itself."""
    section, name = path[0], str(path[-1])
    if section == "defaults":
        return warehouse.loads
    if section == "batches":
        return warehouse.batches.get(name, ())
    return warehouse.loads.keys() & {name}


def _shows(key: str, load: CheckedLoad, variant: Variant) -> bool:
    if key == "auto_optimization":
        bound = binding(load, variant)
        return bool(bound and bound.compute and bound.compute.serverless)
    return bool(variant.project.of_load(variant.loads[load.settings.name], "retries"))
