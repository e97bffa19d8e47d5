"""Settings that are valid, but that no task of any target would show."""

from generator.analyze.binding import binding
from generator.analyze.warehouse import CheckedLoad, Warehouse
from generator.diagnostics.codes import Code
from generator.diagnostics.problems import KeyPath
from generator.diagnostics.report import Report
from generator.reader.metadata import Variant

_NEEDS = {"retry_interval": "`retries`", "retry_on_timeout": "`retries`", "auto_optimization": "serverless compute"}


def check_effects(warehouse: Warehouse, report: Report) -> None:
    effective: dict[KeyPath, bool] = {}
    for variant in {id(variant): variant for variant in warehouse.metadata.variants.values()}.values():
        for path, level in variant.levels():
            for key in (key for key in _NEEDS if getattr(level, key)):
                below = {"defaults": warehouse.loads, "batches": warehouse.batches.get(str(path[-1]), ())}
                loads = [
                    warehouse.loads[name]
                    for name in below.get(str(path[0]), [str(path[-1])])
                    if name in warehouse.loads
                ]
                shows = not loads or any(_shows(key, load, variant) for load in loads)
                effective[*path, key] = shows or effective.get((*path, key), False)
    for path in (path for path, shows in effective.items() if not shows):
        report.error(Code.NO_EFFECT, f"`{path[-1]}` has no effect without {_NEEDS[str(path[-1])]}", *path)


def _shows(key: str, load: CheckedLoad, variant: Variant) -> bool:
    if key == "auto_optimization":
        return bool((bound := binding(load, variant)) and bound.compute and bound.compute.serverless)
    return bool(variant.project.of_load(variant.loads[load.settings.name], "retries"))
