"""The names of the bundle variables that we generate."""

import re

from generator.analyze.warehouse import Warehouse
from generator.diagnostics.codes import Code
from generator.diagnostics.report import Report
from generator.model.compute import Compute

CATALOG = "catalog"
SCHEMA_PREFIX = "schema_prefix"
STORES = ("run_records", "run_records_fallback")


def parameter_variable(name: str) -> str:
    return "_".join(["param", *re.findall("[A-Za-z0-9]+", name)])


def compute_variable(name: str, compute: Compute) -> str:
    return (
        f"{name}_{'environment' if compute.serverless else 'cluster_id' if compute.existing_cluster_id else 'cluster'}"
    )


def generated_variables(warehouse: Warehouse, report: Report) -> set[str]:
    names = {CATALOG, *STORES}
    if warehouse.project.prefixed:
        names.add(SCHEMA_PREFIX)
    for project, _ in warehouse.metadata.variants.values():
        names.update(project.git.source() if project.git else ())
        names.update(compute_variable(name, compute) for name, compute in project.compute.items())
    for name in warehouse.parameters:
        if (variable := parameter_variable(name)) in names:
            report.error(
                Code.KEY_CLASH,
                f"the parameter `{name}` needs the variable `{variable}`, which is taken; rename it",
                "parameters",
                name,
            )
        names.add(variable)
    return names
