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
            scope.problem(
                Code.INVALID_PYTHON,
                f"the Python does not parse: {cause}",
                "python",
                line=getattr(error, "lineno", None) or 1,
            )
            return Program()
        _check_entry_point(module, scope)
        self._check_reads(module, scope)
        if "taskValues.get" in self.python:
            scope.needs_one_job("reading another task's values", "python")
        scope.inherit_parameters()
        return Program("loads/python.py.j2", code=self.python)

    def _check_reads(self, module: ast.Module, scope: Scope) -> None:
        """Code can name a table in too many ways to take edges from it. The plainest way is worth a warning."""
        listed = {self.name, *(other.load for other in self.depends_on), *(other.load for other in self.requires)}
        for node in ast.walk(module):
            match node:
                case ast.Call(ast.Attribute(attr="read" | "table"), [ast.Constant(str(table))]):
                    schema, _, name = table.lower().partition(".")
                    if (writer := scope.around.writers.get(Table(schema, name), self.name)) not in listed:
                        message = f"this reads `{table}`; add `{writer}` to the load's `depends_on`"
                        scope.around.report.at(
                            scope.place("python", line=node.lineno), Code.INVALID_PYTHON, message, warning=True
                        )


def _check_entry_point(module: ast.Module, scope: Scope) -> None:
    for node in reversed(module.body):
        if isinstance(node, ast.FunctionDef) and node.name == "load":
            positional = len(node.args.posonlyargs + node.args.args)
            if positional - len(node.args.defaults) > 1 or not (positional or node.args.vararg):
                scope.problem(
                    Code.INVALID_PYTHON, "`load` must take one argument: `def load(run):`", "python", line=node.lineno
                )
            return
        if isinstance(node, ast.ImportFrom) and any((alias.asname or alias.name) == "load" for alias in node.names):
            return
        if isinstance(node, ast.Assign) and any(ast.unparse(target) == "load" for target in node.targets):
            return
    scope.problem(
        Code.INVALID_PYTHON, "a Python load needs `def load(run):`; shared modules belong in `_lib/`", "python", line=1
    )


KIND = Python
