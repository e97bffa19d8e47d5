"""`python`: a module with `def load(run)`."""

import ast
import warnings

from generator.diagnostics.codes import Code
from generator.loads.common.kind import NotebookKind
from generator.loads.common.program import Program
from generator.loads.common.scope import Scope
from generator.model.names import Table

MODULES = "genloads"


class Python(NotebookKind):
    """Python code. A `.py` file is such a load, named after the file."""

    python: str
    """A module that defines `load(run)`. A DataFrame that it returns replaces the load's table."""

    def compile(self, scope: Scope) -> Program:
        try:
            with warnings.catch_warnings(action="ignore"):
                module = ast.parse(self.python)
                compile(module, self.name, "exec", dont_inherit=True)  # finds a stray `return`, which parsing does not
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            cause = getattr(error, "msg", None) or error
            line = getattr(error, "lineno", None) or 1
            scope.problem(Code.INVALID_PYTHON, f"the Python does not parse: {cause}", "python", line=line)
            return Program()
        _check_entry_point(module, scope)
        self._check_reads(module, scope)
        if "taskValues.get" in self.python:
            scope.needs_one_job("reading another task's values", "python")
        scope.inherit_parameters()
        return Program("loads/python.py.j2", code=self.python)

    def _check_reads(self, module: ast.Module, scope: Scope) -> None:
        """Code can name a table in too many ways to take edges from it. The plainest way is worth a warning."""
        listed = {other.load for other in self.depends_on} | {other.load for other in self.requires}
        for node in ast.walk(module):
            match node:
                case ast.Call(ast.Attribute(attr="read" | "table"), [ast.Constant(str(table))]):
                    schema, _, name = table.lower().partition(".")
                    writer = scope.around.writers.get(Table(schema, name))
                    if writer not in (None, self.name, *listed):
                        message = f"this reads `{table}`; add `{writer}` to the load's `depends_on`"
                        place = scope.place("python", line=node.lineno)
                        scope.around.report.at(place, Code.MISSING_EDGE, message, warning=True)


def _check_entry_point(module: ast.Module, scope: Scope) -> None:
    for node in reversed(module.body):  # The last definition is the one that counts.
        if isinstance(node, ast.FunctionDef) and node.name == "load":
            if not _takes_one_argument(node.args):
                message = "`load` must take one argument: `def load(run):`"
                scope.problem(Code.INVALID_PYTHON, message, "python", line=node.lineno)
            return
        # What is imported or assigned cannot be checked without running it.
        if isinstance(node, ast.ImportFrom) and any((alias.asname or alias.name) == "load" for alias in node.names):
            return
        if isinstance(node, ast.Assign) and "load" in map(ast.unparse, node.targets):
            return
    message = "a Python load needs `def load(run):`; shared modules belong in `_lib/`"
    scope.problem(Code.INVALID_PYTHON, message, "python", line=1)


def _takes_one_argument(arguments: ast.arguments) -> bool:
    positional = len(arguments.posonlyargs) + len(arguments.args)
    required = positional - len(arguments.defaults)
    return required <= 1 and (positional > 0 or arguments.vararg is not None)


KIND = Python
