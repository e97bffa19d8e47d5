"""Each parameter gets a bundle variable, whose name must be free."""

from generator.analyze.variables import parameter_variable, settings_variables
from generator.analyze.warehouse import Warehouse
from generator.diagnostics.codes import Code
from generator.diagnostics.report import Report


def check_variables(warehouse: Warehouse, report: Report) -> None:
    taken = settings_variables(warehouse)
    for name in warehouse.parameters:
        variable = parameter_variable(name)
        if variable in taken:
            message = f"the parameter `{name}` needs the variable `{variable}`, which is taken; rename it"
            report.error(Code.KEY_CLASH, message, "parameters", name)
        taken.add(variable)
