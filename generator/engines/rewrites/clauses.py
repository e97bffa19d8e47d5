"""Rewrites of a whole SELECT. Each changes the query in place, or leaves it alone."""

from sqlglot import exp

from generator.engines.errors import LocalError, needs_spark
from generator.engines.rewrites.probe import Probe, aliases_of
from generator.engines.rewrites.stars import expand_stars
from generator.engines.rewrites.tree import (
    by_position,
    enclosed,
    is_aggregate,
    is_aggregated,
    is_random,
    named,
    own_columns,
    own_nodes,
    template,
    write,
)

#: What applies to the rows that QUALIFY has left.
_AFTER_QUALIFY = ("with_", "distinct", "order", "limit", "offset")


def named_query_spelling(tree: exp.Expr) -> None:
    """Sail finds a named query only in the spelling that defined it."""
    defined = {named_query.alias.lower(): named_query.alias for named_query in tree.find_all(exp.CTE)}
    for node in tree.find_all(exp.CTE, exp.Table):
        name = node.args["alias"].this if isinstance(node, exp.CTE) else node.this
        if isinstance(name, exp.Identifier) and not node.args.get("db") and name.name.lower() in defined:
            name.set("this", defined[name.name.lower()])


def lateral_aliases(select: exp.Select, probe: Probe) -> None:
    """In `a * 2 AS b, b + 1`, the second item uses the first, unless a table has a column `b`."""
    earlier: dict[str, exp.Expr] = {}
    for item in list(select.expressions):
        if isinstance(item, exp.Column) and _means_alias(item, earlier, select, probe):
            item = item.replace(named(item, item.name))
        _spell_out_aliases(item, earlier, select, probe)
        if isinstance(item, exp.Alias):
            earlier[item.alias.lower()] = item.this


def aliases_in_qualify(select: exp.Select, probe: Probe) -> None:
    if condition := select.args.get("qualify"):
        _spell_out_aliases(condition, aliases_of(select), select, probe)


def group_by_all(select: exp.Select, probe: Probe) -> None:
    group = select.args.get("group")
    if not group:
        return
    expand_stars(select, probe)  # Sail groups no `*`.
    if not group.args.get("all") or group.expressions:
        return
    keys = []
    for position, item in enumerate(select.expressions, 1):
        is_computed_later = any(is_aggregate(node) or isinstance(node, exp.Window) for node in own_nodes(item))
        if own_columns(item) and not is_computed_later:
            keys.append(exp.Literal.number(position))
    select.set("group", exp.Group(expressions=keys) if keys else None)


def order_by_all(select: exp.Select, probe: Probe) -> None:
    order = select.args.get("order")
    if not order or order.expressions[0].this != exp.var("ALL"):
        return
    expand_stars(select, probe)
    keys = [order.expressions[0].copy() for _ in select.expressions]
    for position, key in enumerate(keys, 1):
        key.set("this", exp.Literal.number(position))
    order.set("expressions", keys)


def distribute_by(select: exp.Select, probe: Probe) -> None:
    """It only says which worker gets which rows."""
    select.set("distribute", None)
    select.set("cluster", None)


def repeated_constants(select: exp.Select, probe: Probe) -> None:
    """Sail cannot insert `SELECT NULL, NULL`, whose columns have one name."""
    seen = set()
    for position, item in enumerate(list(select.expressions), 1):
        if isinstance(item, exp.Alias | exp.Aliases | exp.Column | exp.Star):
            continue
        if item in seen:
            item.replace(named(item, f"{write(item)}_{position}"))
        seen.add(item)


def constants_beside_totals(select: exp.Select, probe: Probe) -> None:
    """Sail moves a filter on the constant of `SELECT 'a' AS k, count(*)` below the count, which then still gives a row.

    So the constant is made to depend on the count.
    """
    nodes = [node for item in select.expressions for node in own_nodes(item)]
    has_totals = any(map(is_aggregate, nodes)) and not any(isinstance(node, exp.Window) for node in nodes)
    if not has_totals or select.args.get("group"):
        return
    for item in select.expressions:
        if isinstance(item, exp.Alias) and not any(map(is_aggregate, item.walk())) and not item.find(exp.Column):
            item.set("this", template("CASE WHEN count(*) >= 0 THEN :constant END", constant=item.this))


def qualify(select: exp.Select, probe: Probe) -> None:
    """The condition becomes a column of an inner query. sqlglot's own rewrite would leave that column in a `*`."""
    condition = select.args.get("qualify")
    if condition:
        group_by_all(select, probe)
        select.set("qualify", None)
        _nest(select, probe, condition.this)


def aggregates_out_of_reach(select: exp.Select, probe: Probe) -> None:
    """Sail sorts only by aggregates that the select list has, and misreads those of HAVING that name an alias."""
    order = select.args.get("order")
    sorts_by_aggregate = order and not select.args.get("distinct") and any(map(is_aggregate, own_nodes(order)))
    if sorts_by_aggregate or _hiding_aliases(select):
        _nest(select, probe, None)


def _hiding_aliases(select: exp.Select) -> dict[str, exp.Expr]:
    """In `sum(x) AS x ... HAVING sum(x) > 0`, Sail takes the inner `x` for the alias."""
    having = select.args.get("having")
    if not having:
        return {}
    aggregated = {column.name.lower() for column in own_columns(having) if is_aggregated(column)}
    return {name: value for name, value in aliases_of(select).items() if name in aggregated}


def _nest(select: exp.Select, probe: Probe, condition: exp.Expr | None) -> None:
    """Moves a query into a subquery that also computes the condition and the sort keys, which the outer one applies."""
    inner = exp.Select(**{key: value for key, value in select.copy().args.items() if key not in _AFTER_QUALIFY})
    having = inner.args.pop("having", None)
    names = [name for name, _ in probe.fields(inner, select.expressions[0])]
    inner.set("having", having)
    if having and (hiding := _hiding_aliases(inner)):  # The outer query takes the columns by position.
        _spell_out_aliases(having, hiding, inner, None)
        for item in inner.expressions:
            if item.alias.lower() in hiding:
                item.set("alias", exp.to_identifier(f"gen_was_{item.alias}", quoted=True))
    extras = [condition] if condition else []
    order = select.args.get("order")
    positions = {}  # Of each sort key among the inner query's columns.
    for index, key in enumerate(order.expressions if order else ()):
        position = _position_of(key.this, select, names)
        if position is None and key.this != exp.var("ALL"):
            _spell_out_aliases(key, aliases_of(select), select, None)
            position = len(names) + len(extras)
            extras.append(key.this)
        positions[index] = position
    for number, extra in enumerate(extras):
        inner.append("expressions", named(extra, f"gen_extra_{number}"))

    source, columns = by_position(inner, len(names) + len(extras))
    for key in [key for key in select.args if key not in _AFTER_QUALIFY]:
        select.set(key, None)
    select.set("expressions", [named(column, name) for column, name in zip(columns, names, strict=False)])
    select.set("from_", source)
    if condition:
        select.set("where", exp.Where(this=columns[len(names)].copy()))
    for index, position in positions.items():
        if order and position is not None:
            is_output = position < len(names)
            order.expressions[index].set("this", exp.Literal.number(position + 1) if is_output else columns[position])
    probe.forget(select)


def _position_of(key: exp.Expr, select: exp.Select, names: list[str]) -> int | None:
    """Which of a query's output columns a sort key is."""
    if key.is_int:
        return int(key.name) - 1
    lowered = [name.lower() for name in names]
    if isinstance(key, exp.Column) and not key.table and key.name.lower() in lowered:
        return lowered.index(key.name.lower())
    values = [item.unalias() for item in select.expressions]
    if key in values and not select.is_star:
        return values.index(key)
    return None


def _spell_out_aliases(root: exp.Expr, aliases: dict[str, exp.Expr], select: exp.Select, probe: Probe | None) -> None:
    """With a probe, a table's column comes before an alias of its name. Without, as in ORDER BY, the alias does."""
    for column in own_columns(root):
        if not _means_alias(column, aliases, select, probe):
            continue
        value = aliases[column.name.lower()]
        if is_random(value):
            if root.arg_key == "expressions" and root.parent is select:
                raise needs_spark(f"a second use of the random value `{column.name}` in its own select list")
            raise LocalError(f"to use the random value `{column.name}` here, compute it in a subquery")
        column.replace(enclosed(value))


def _means_alias(column: exp.Column, aliases: dict[str, exp.Expr], select: exp.Select, probe: Probe | None) -> bool:
    if column.table or column.name.lower() not in aliases:
        return False
    if probe is None:
        return not is_aggregated(column)
    return not probe.reads(select, column.name)
