"""Sail has neither variables nor SQL functions, so their values and bodies are put where they are used."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from sqlglot import exp

from generator.engines.errors import LocalError, needs_databricks, needs_spark
from generator.engines.functions import Functions, SqlFunction
from generator.engines.rewrites.probe import Probe, aliases_of, readers_around
from generator.engines.rewrites.tree import by_position, cast, enclosed, is_random, named, own_columns, parse
from generator.sql.editable import Statement

#: Rewrites a tree in place, given the SQL of the names in it that are no columns.
Rewrite = Callable[[exp.Expr, Mapping[str, str]], None]

#: What may follow a function's type, before its body.
_TRAITS = ("LANGUAGE", "DETERMINISTIC", "NOT", "COMMENT", "CONTAINS", "READS", "SPECIFIC", "RETURN", "DEFAULT")


@dataclass(frozen=True)
class _Declared:
    """A parameter, or a column of a function's table."""

    name: str
    kind: str
    default: str = ""


def variable(node: exp.Column, probe: Probe, values: Mapping[str, str]) -> exp.Expr | None:
    """A column or alias comes before a variable of its name."""
    name = ".".join(part.name.lower() for part in node.parts).removeprefix("system.").removeprefix("session.")
    if name not in values:
        return None
    if not node.table and _is_column_or_alias(node, probe):
        return None
    return _parsed(values[name])


def function_call(node: exp.Expr, functions: Functions, rewrite: Rewrite) -> exp.Expr | None:
    if isinstance(node, exp.Dot):
        schema, call = node.this.name, node.expression
    elif isinstance(node, exp.Table):
        schema, call = node.db, node.this
    elif not (isinstance(node.parent, exp.Table) or (isinstance(node.parent, exp.Dot) and node.arg_key != "this")):
        schema, call = "", node
    else:
        return None
    if not isinstance(call, exp.Anonymous):
        return None
    function = functions.find(tuple(part.lower() for part in (schema, call.name) if part))
    if not function:
        return None
    if function.gives_a_table != isinstance(node, exp.Table):
        if isinstance(node.parent, exp.Lateral):
            raise needs_databricks("a SQL function after LATERAL")
        gives = "a table" if function.gives_a_table else "one value"
        raise LocalError(f"the function {'.'.join(function.parts)} gives {gives}, and cannot stand here")
    body = _body(function, call, rewrite)
    if isinstance(node, exp.Table):
        return exp.Subquery(
            this=body, alias=node.args.get("alias") or exp.TableAlias(this=exp.to_identifier(call.name))
        )
    return enclosed(body.expressions[0].unalias())


def trial(function: SqlFunction) -> str:
    """A query that calls a function with nulls. Planning it shows whether the body makes sense."""
    nulls = ", ".join("NULL" for _ in _declared(function.definition, function.opening))
    call = f"{function.definition.part(function.definition.words.index('FUNCTION') + 1, function.opening)}({nulls})"
    return f"SELECT * FROM {call}" if function.gives_a_table else f"SELECT {call} AS value"


def _is_column_or_alias(name: exp.Column, probe: Probe) -> bool:
    clause = name.find_ancestor(exp.Order, exp.Group, exp.Having, exp.Select)
    sees_aliases = clause and isinstance(clause.parent, exp.Select) and not isinstance(clause, exp.Select)
    if sees_aliases and name.parent_select and name.name.lower() in aliases_of(name.parent_select):
        return True
    return any(probe.reads(reader, name.name) for reader in readers_around(name))


def _body(function: SqlFunction, call: exp.Anonymous, rewrite: Rewrite) -> exp.Expr:
    """The function's query, or a SELECT of its one value, for a call's arguments."""
    parameters = _declared(function.definition, function.opening)
    arguments = _arguments(function, parameters, call)
    # Until the body is rewritten, a text of the parameter's type holds each argument's place.
    marks = {}
    for each in parameters:
        mark = f"CAST('gen_argument_{each.name}' AS {each.kind})"
        marks[each.name] = marks[f"{function.parts[-1]}.{each.name}"] = mark
    body = _typed_body(function.definition)
    rewrite(body, marks)
    places = [each for each in body.find_all(exp.Literal) if each.name.startswith("gen_argument_")]
    for place in places:
        argument = arguments[place.name.removeprefix("gen_argument_")]
        # Inside the function's own query, the caller's columns could be taken for that query's.
        is_in_query = any(reader.args.get("from_") for reader in readers_around(place))
        if is_in_query and own_columns(argument):
            raise needs_spark(f"a call with columns to {'.'.join(function.parts)}, which holds a query")
        if is_random(argument) and sum(each.name == place.name for each in places) > 1:
            raise needs_spark(f"a call with a random value to {'.'.join(function.parts)}")
        place.replace(argument.copy())
    return body


def _typed_body(definition: Statement) -> exp.Expr:
    start, returns = definition.find("RETURN") or 0, definition.find("RETURNS")
    body = definition.part(start + 1)
    if not returns:
        return _parsed(f"SELECT ({body})")
    if definition.word(returns + 1) != "TABLE":
        end = next(at for at in range(returns, start + 1) if definition.word(at) in _TRAITS)
        return _parsed(f"SELECT CAST(({body}) AS {definition.part(returns + 1, end)})")
    if definition.word(returns + 2) != "(":
        return _parsed(body)
    outputs = _declared(definition, returns + 2)
    source, columns = by_position(_parsed(body), len(outputs))
    items = [named(cast(column, output.kind), output.name) for column, output in zip(columns, outputs, strict=True)]
    return exp.Select(expressions=items, from_=source)


def _arguments(function: SqlFunction, parameters: list[_Declared], call: exp.Anonymous) -> dict[str, exp.Expr]:
    arguments = {each.name: _parsed(each.default) for each in parameters if each.default}
    for position, argument in enumerate(call.expressions):
        if isinstance(argument, exp.Kwarg):
            arguments[argument.name.lower()] = argument.expression
        else:
            arguments[parameters[position].name if position < len(parameters) else ""] = argument
    names = [each.name for each in parameters]
    if arguments.keys() != set(names):
        raise LocalError(f"[WRONG_NUM_ARGS] the function {'.'.join(function.parts)} takes ({', '.join(names)})")
    return arguments


def _declared(definition: Statement, opening: int) -> list[_Declared]:
    """The items of a list such as `(a INT, b STRING DEFAULT 'x' COMMENT 'why')`."""
    declared = []
    for item in definition.items(opening + 1, definition.after_group(opening) - 1):
        comment = next((at for at in item[2:] if definition.word(at) == "COMMENT"), item.stop)
        default = next((at for at in item[2:] if definition.word(at) == "DEFAULT"), comment)
        name = definition.word(item.start).strip("`").lower()
        declared.append(
            _Declared(name, definition.part(item.start + 1, default), definition.part(default + 1, comment))
        )
    return declared


def _parsed(text: str) -> exp.Expr:
    tree = parse(text)
    if tree is None:
        raise needs_spark(f"`{text}` in a function or variable")
    return tree
