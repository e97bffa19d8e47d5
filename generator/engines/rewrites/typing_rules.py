"""Spark's rules for the type of a result, put in as casts where Sail has other rules.

Sail reports the type of a CASE or UNION as that of its first branch, so a table made from it would round the others.
It also cuts a quotient of decimals off after four more digits, and lets a product of integers wrap around.
"""

import re
from collections.abc import Sequence

from sqlglot import exp

from generator.engines.errors import needs_spark
from generator.engines.rewrites.probe import Fields, Probe
from generator.engines.rewrites.tree import by_position, call, cast, function_name, named

#: The integer types from the narrowest, and the digits of the decimal that each counts as.
INTEGERS = {"tinyint": 3, "smallint": 5, "int": 10, "bigint": 20}
_FLOATS = ("float", "double")
_MOMENTS = ("date", "timestamp_ntz", "timestamp")
_MAX_DIGITS = 38
#: Where a result would have too many digits, Spark gives up decimal places, but keeps this many.
_MIN_SCALE = 6
#: Sail computes with decimals of this width, though it can neither show nor store them.
_WIDE_DIGITS = 76
_CHOOSE_AN_ARGUMENT = ("coalesce", "greatest", "least")


def common_type(kinds: Sequence[str]) -> str | None:
    """The type that Spark, in ANSI mode, gives a choice between values. None leaves it to the engine.

    >>> common_type(["int", "decimal(10,2)", "void"]), common_type(["string", "date"]), common_type(["int", "float"])
    ('decimal(12,2)', 'date', 'double')
    """
    distinct = set(kinds) - {"void"}
    if len(distinct) <= 1:
        return next(iter(distinct), None)
    if "string" in distinct:  # Text is read as the other type, at its widest.
        other = common_type(sorted(distinct - {"string"}))
        if other in INTEGERS:
            return "bigint"
        if other in _FLOATS or _digits(other):
            return "double"
        return other if other in (*_MOMENTS, "boolean") else None
    for ladder in (list(INTEGERS), _MOMENTS):
        if distinct <= set(ladder):
            return max(distinct, key=ladder.index)
    exact = [digits for digits in map(_digits, distinct - set(_FLOATS)) if digits]
    if len(exact) < len(distinct - set(_FLOATS)):
        return None
    if distinct & set(_FLOATS):
        return "double"
    whole = max(precision - scale for precision, scale in exact)
    scale = min(max(scale for _, scale in exact), _MAX_DIGITS - whole)
    return f"decimal({whole + scale},{scale})"


def choices(node: exp.Expr, probe: Probe) -> exp.Expr | None:
    """Casts each value that a CASE, `if`, `coalesce` or the like chooses from to their common type."""
    if isinstance(node, exp.Case):
        values = [*(branch.args["true"] for branch in node.args["ifs"]), node.args.get("default")]
    elif isinstance(node, exp.If) and not isinstance(node.parent, exp.Case):
        values = [node.args["true"], node.args.get("false")]
    elif isinstance(node, exp.Array) or function_name(node) in _CHOOSE_AN_ARGUMENT:
        values = list(node.expressions)
    else:
        return None
    typed = [value for value in values if value and not isinstance(value, exp.Null)]
    if len(typed) < 2:
        return None
    kinds = [probe.type_of(value) or "" for value in typed]
    if common := all(kinds) and common_type(kinds):
        for value, kind in zip(typed, kinds, strict=True):
            if kind not in (common, "void"):
                value.replace(cast(value, common))
    return None


def set_operation(operation: exp.SetOperation, probe: Probe) -> None:
    if isinstance(operation, exp.Intersect) and not operation.args.get("distinct"):
        raise needs_spark("INTERSECT ALL")  # It would keep too many copies of a row.
    # A chain of unions leans left. Its last link takes in all the branches, so that each is planned only once.
    if type(operation.parent) is type(operation) and operation.arg_key == "this":
        return
    branches: list[exp.Expr] = []
    link: exp.Expr = operation
    while type(link) is type(operation):
        branches.insert(0, link.expression)
        link = link.this
    branches.insert(0, link)
    shapes = [probe.fields_if_known(branch) or [] for branch in branches]
    if not all(shape and len(shape) == len(shapes[0]) for shape in shapes):
        return
    commons = [common_type([kind for _, kind in fields]) for fields in zip(*shapes, strict=True)]
    for branch, shape in zip(branches, shapes, strict=True):
        if any(common not in (None, kind) for common, (_, kind) in zip(commons, shape, strict=True)):
            branch.replace(_with_types(branch, shape, commons))


def arithmetic(node: exp.Expr, probe: Probe) -> exp.Expr | None:
    if not isinstance(node, exp.Add | exp.Sub | exp.Mul | exp.Div):
        return None
    kinds = [probe.type_of(node.this) or "", probe.type_of(node.expression) or ""]
    if isinstance(node, exp.Mul) and kinds == ["int", "int"]:  # Spark fails where the product is too large.
        return cast(exp.Mul(this=cast(node.this, "bigint"), expression=node.expression.copy()), "int")
    left, right = _operand_digits(node.this, kinds[0]), _operand_digits(node.expression, kinds[1])
    if not (left and right and any(kind.startswith("decimal") for kind in kinds)):
        return None
    precision, scale = _exact_result(node, left, right)
    if precision <= _MAX_DIGITS and not isinstance(node, exp.Div):
        # Sail gives an integer literal ten digits, and a quotient's digits depend on those of its divisor.
        has_literal = node.this.unnest().is_int or node.expression.unnest().is_int
        return cast(node, f"decimal({precision},{scale})") if has_literal else None
    if precision > _MAX_DIGITS:
        precision, scale = _MAX_DIGITS, max(_MAX_DIGITS - (precision - scale), min(scale, _MIN_SCALE))
    # The result is computed with digits to spare, and the cast rounds it as Spark does.
    wide = node.copy()
    if isinstance(node, exp.Div):
        wide.set("this", cast(node.this, f"decimal({_WIDE_DIGITS},{max(left[1], scale)})"))
    elif isinstance(node, exp.Mul):
        wide.set("this", cast(node.this, f"decimal({_WIDE_DIGITS},{left[1]})"))
    else:
        for side in ("this", "expression"):
            wide.set(side, cast(node.args[side], f"decimal({_WIDE_DIGITS},{max(left[1], right[1])})"))
    return cast(wide, f"decimal({precision},{scale})")


def average(node: exp.Expr, probe: Probe) -> exp.Expr | None:
    """Sail cuts off the last digit of an average of decimals, so it gets one more, to round."""
    if isinstance(node.parent, exp.Filter | exp.Window) and node.arg_key == "this":
        return None
    function = node
    while isinstance(function, exp.Filter | exp.Window):
        function = function.this
    if function_name(function) not in ("avg", "mean") or len(function.expressions) != 1:
        return None
    value = function.expressions[0]
    if isinstance(value, exp.Distinct):
        value = value.expressions[0]
    kind = probe.type_of(value) or ""
    digits = _digits(kind)
    if not digits or kind in INTEGERS or digits[0] + 5 > _MAX_DIGITS:
        return None
    precision, scale = digits
    value.replace(cast(value, f"decimal({precision + 1},{scale + 1})"))
    return cast(node, f"decimal({precision + 4},{scale + 4})")


def decimal_result(node: exp.Expr, probe: Probe) -> exp.Expr | None:
    """Sail gives `round` and `nullif` another precision than Spark, which would change the digits of a quotient."""
    function = function_name(node)
    if function not in ("round", "nullif") or not node.expressions:
        return None
    kind = probe.type_of(node.expressions[0]) or ""
    digits = _digits(kind)
    if not digits or kind in INTEGERS:
        return None
    if function == "round":
        places = node.expressions[1] if len(node.expressions) > 1 else exp.Literal.number(0)
        if not (isinstance(places, exp.Literal) and places.is_int):
            return None
        whole, scale = digits[0] - digits[1] + 1, min(digits[1], int(places.name))
        kind = f"decimal({min(whole + scale, _MAX_DIGITS)},{scale})"
    return None if probe.type_of(node) == kind else cast(node, kind)


def try_divide(node: exp.Expr, probe: Probe) -> exp.Expr | None:
    """Sail has it for no decimals."""
    if function_name(node) != "try_divide" or len(node.expressions) != 2:
        return None
    dividend, divisor = node.expressions
    if not any((probe.type_of(value) or "").startswith("decimal") for value in node.expressions):
        return None
    if not (divisor.is_number and divisor.to_py()):
        divisor = call("nullif", divisor, cast(exp.Literal.number(0), probe.type_of(divisor) or "int"))
    return exp.Paren(this=exp.Div(this=exp.Paren(this=dividend.copy()), expression=divisor.copy()))


def _with_types(query: exp.Expr, fields: Fields, kinds: Sequence[str | None]) -> exp.Select:
    source, columns = by_position(query.copy(), len(fields))
    items = []
    for column, (name, _), kind in zip(columns, fields, kinds, strict=True):
        items.append(named(cast(column, kind) if kind else column, name))
    return exp.Select(expressions=items, from_=source)


def _exact_result(operation: exp.Expr, left: tuple[int, int], right: tuple[int, int]) -> tuple[int, int]:
    """Spark's precision and scale for a result, before they are cut to its limit."""
    (p1, s1), (p2, s2) = left, right
    if isinstance(operation, exp.Mul):
        return p1 + p2 + 1, s1 + s2
    if isinstance(operation, exp.Div):
        scale = max(_MIN_SCALE, s1 + p2 + 1)
        return p1 - s1 + s2 + scale, scale
    return max(p1 - s1, p2 - s2) + max(s1, s2) + 1, max(s1, s2)


def _operand_digits(value: exp.Expr, kind: str) -> tuple[int, int] | None:
    """Beside a decimal, an integer literal counts with only the digits that it has."""
    value = value.unnest()
    if kind in INTEGERS and value.is_int:
        return len(str(abs(value.to_py()))), 0
    return _digits(kind)


def _digits(kind: str | None) -> tuple[int, int] | None:
    """The precision and scale of an exact number."""
    if kind in INTEGERS:
        return INTEGERS[kind], 0
    if decimal := re.fullmatch(r"decimal\((\d+),(\d+)\)", kind or ""):
        return int(decimal[1]), int(decimal[2])
    return None
