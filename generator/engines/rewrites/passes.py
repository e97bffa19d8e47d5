"""Which rules each engine needs, and the order in which they go over a statement."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.scope import traverse_scope

from generator.engines.functions import Functions
from generator.engines.rewrites import clauses, inlining, nulls, pipes, stars, typing_rules, values
from generator.engines.rewrites.probe import Fields, Probe
from generator.engines.rewrites.tree import function_name, has_lost_a_value, named, own_nodes, parse, write
from generator.sql.editable import Statement

_SelectRule = Callable[[exp.Select, Probe], None]
_ValueRule = Callable[[exp.Expr, Probe], exp.Expr | None]

_STARTS_A_QUERY = ("SELECT", "WITH", "VALUES", "FROM", "TABLE")
#: The statements with one of these words are the only ones that Spark needs rewritten.
_NOT_IN_SPARK = {"QUALIFY", ":", "IFF", "CHARINDEX", "GETDATE", "TRY_TO_DATE"}
_DONE_EARLIER = ("with_", "from_", "joins", "laterals", "expressions")
#: Half of a tree's nodes.
_NEVER_REWRITTEN = (exp.Identifier, exp.Literal, exp.DataType, exp.Alias, exp.TableAlias, exp.And, exp.Or)
#: These name their own columns.
_GENERATORS = re.compile(r"(pos)?explode(_outer)?|inline(_outer)?|stack|json_tuple")


@dataclass(frozen=True)
class _Rules:
    """`before` goes over the statement. Then for each query, from the innermost: `first`, `values`, and `last`."""

    before: Sequence[Callable[[exp.Expr], None]]
    first: Sequence[_SelectRule]
    values: Sequence[_ValueRule]
    last: Sequence[_SelectRule]
    set_operation: Callable[[exp.SetOperation, Probe], None] | None = None


_SPARK = _Rules(
    before=[],
    first=[clauses.aliases_in_qualify],
    values=[values.json_path, values.databricks_function],
    last=[clauses.qualify],
)
_SAIL = _Rules(
    before=(clauses.named_query_spelling, nulls.unpivot),
    first=(
        stars.join_using,
        stars.star_except,
        clauses.lateral_aliases,
        clauses.aliases_in_qualify,
        clauses.distribute_by,
    ),
    values=(
        values.json_path,
        values.json_wildcard,
        values.variant_as_text,
        values.sail_function,
        values.decode,
        values.like_any,
        nulls.not_in,
        values.initcap,
        values.negative_length,
        values.timestamp_as_text,
        values.text_as_date,
        values.day_of_week,
        values.whole_days,
        values.hours_from_a_date,
        values.epoch_seconds,
        values.range_of_dates,
        values.collected_nulls,
        typing_rules.try_divide,
        typing_rules.choices,
        typing_rules.arithmetic,
        typing_rules.average,
        typing_rules.decimal_result,
        values.coalesce_in_a_change,
    ),
    last=(
        clauses.group_by_all,
        clauses.constants_beside_totals,
        clauses.order_by_all,
        clauses.qualify,
        clauses.aggregates_out_of_reach,
        clauses.repeated_constants,
    ),
    set_operation=typing_rules.set_operation,
)


def for_spark(statement: Statement, ask: Callable[[str], Fields], functions: Functions) -> Statement:
    # Spark has SQL functions, but cannot call one that gives a table by a name with a schema.
    calls_a_table = any(function.gives_a_table for function in functions.called_by(statement))
    if _NOT_IN_SPARK.isdisjoint(statement.words) and not calls_a_table:
        return statement
    rewrite = _rewriter(_SPARK, Probe(ask), functions, calls=exp.Table)
    return _rewritten(statement, lambda tree: rewrite(tree, {}))


def for_sail(
    statement: Statement,
    ask: Callable[[str], Fields],
    functions: Functions,
    variables: Mapping[str, str],
    time_zone: str,
) -> Statement:
    rules = _SAIL
    if time_zone != "UTC":
        rules = replace(
            rules, values=[values.in_session_time_zone, values.midnight_in_session_time_zone, *rules.values]
        )
    rewrite = _rewriter(rules, Probe(ask), functions, calls=exp.Expr)
    statement = pipes.without_pipes(statement, query_start(statement) or 0)
    return _rewritten(statement, lambda tree: rewrite(tree, variables))


def _rewriter(rules: _Rules, probe: Probe, functions: Functions, calls: type[exp.Expr]) -> inlining.Rewrite:
    """The rules, after those that put in variables, and the functions that nodes of the type `calls` call."""
    has_functions = functions.are_any()

    def rewrite(tree: exp.Expr, variables: Mapping[str, str]) -> None:
        def inline(node: exp.Expr, _: Probe) -> exp.Expr | None:
            if variables and isinstance(node, exp.Column):
                return inlining.variable(node, probe, variables)
            if has_functions and isinstance(node, calls):
                return inlining.function_call(node, functions, rewrite)
            return None

        for rule in rules.before:
            rule(tree)
        _apply(replace(rules, values=[inline, *rules.values]), tree, probe)

    return rewrite


def query_start(statement: Statement) -> int | None:
    """Where the part of a statement begins that computes rows."""
    if statement.starts(r"SELECT|WITH|VALUES|FROM|\(|MERGE|UPDATE|DELETE"):
        return 0
    if statement.starts("CREATE|REPLACE") and statement.target and (keyword := statement.find("AS")):
        return keyword + 1
    if not (statement.starts("INSERT") and statement.target):
        return None
    for at in range(statement.target.after, len(statement.words)):
        word = statement.word(at + 1) if statement.word(at) == "(" else statement.word(at)
        if not statement.depths[at] and word in _STARTS_A_QUERY and statement.word(at - 1) != "DISTINCT":
            return at
    return None


def _rewritten(statement: Statement, rewrite: Callable[[exp.Expr], None]) -> Statement:
    start = query_start(statement)
    tree = None if start is None else parse(statement.part(start))
    if start is None or tree is None:
        return statement
    # sqlglot puts the SELECT first, where Sail needs it.
    starts_with_from = any(at == start or statement.word(at - 1) == "(" for at in statement.places("FROM"))
    original = tree.copy()
    try:
        rewrite(tree)
        if tree == original and not starts_with_from:
            return statement
        if has_lost_a_value(statement.part(start), write(original, use_up=True)):
            return statement
        return statement.edited([(start, len(statement.words), write(tree, use_up=True))])
    except (SqlglotError, RecursionError):  # It is beyond sqlglot, and may well not be beyond the engine.
        return statement


def _apply(rules: _Rules, tree: exp.Expr, probe: Probe) -> None:
    queries = [scope.expression for scope in traverse_scope(tree)]
    if not isinstance(tree, exp.Select | exp.SetOperation):
        queries.append(tree)
    for query in queries:
        if isinstance(query, exp.Select):
            _apply_to_select(rules, query, probe)
        elif isinstance(query, exp.SetOperation) and rules.set_operation:
            rules.set_operation(query, probe)
        elif query is tree:
            _apply_to_values(rules.values, tree, probe)


def _apply_to_select(rules: _Rules, select: exp.Select, probe: Probe) -> None:
    # The sources come first, since the engine is asked about them. Then the select list, whose aliases the rest uses.
    for source in [select.args.get("from_"), *(join.this for join in select.args.get("joins") or ())]:
        if source:
            _apply_to_values(rules.values, source, probe)
    for lateral in select.args.get("laterals") or ():
        _apply_to_values(rules.values, lateral, probe)
    for rule in rules.first:
        rule(select, probe)
    for index, item in enumerate(list(select.expressions)):
        name = _name_of(item)
        written = item.copy() if name else None
        _apply_to_values(rules.values, item, probe)
        item = select.expressions[index]
        if name and item != written:
            item.replace(named(item, name))
    conditions = [join.args.get("on") for join in select.args.get("joins") or ()]
    others = [part for part in select.iter_expressions() if part.arg_key not in _DONE_EARLIER]
    for part in filter(None, [*conditions, *others]):
        _apply_to_values(rules.values, part, probe)
    for rule in rules.last:
        rule(select, probe)


def _apply_to_values(rules: Sequence[_ValueRule], root: exp.Expr, probe: Probe) -> None:
    for node in reversed(list(own_nodes(root))):  # Operands before their operator.
        if isinstance(node, _NEVER_REWRITTEN):
            continue
        for rule in rules:
            if replacement := rule(node, probe):
                node.replace(replacement)
                node = replacement.unnest() if isinstance(replacement, exp.Paren) else replacement
                if isinstance(node, exp.Select):
                    break


def _name_of(item: exp.Expr) -> str | None:
    """The name that an item without an alias must keep when it is rewritten."""
    if isinstance(item, exp.Alias | exp.Aliases) or item.is_star or _GENERATORS.fullmatch(function_name(item)):
        return None
    value = item
    while isinstance(value, exp.Cast | exp.Paren):
        value = value.this
    if isinstance(value, exp.Column):
        return value.name
    if isinstance(value, exp.JSONExtract) and (keys := list(value.expression.find_all(exp.JSONPathKey))):
        return str(keys[-1].name)
    return write(item)
