"""What `*` stands for, spelled out where Sail lacks it or gets it wrong: with EXCEPT, and over a join with USING."""

from sqlglot import exp

from generator.engines.errors import LocalError, needs_spark
from generator.engines.rewrites.probe import Probe, output_meant_by, sources_of, table_names
from generator.engines.rewrites.tree import call, column, named, own_columns

#: A column's name, and the expression that gives it.
_Output = tuple[str, exp.Expr]


def star_except(select: exp.Select, probe: Probe) -> None:
    if any(_left_out(item) for item in select.expressions):
        expand_stars(select, probe)


def join_using(select: exp.Select, probe: Probe) -> None:
    """After `a JOIN b USING (id)`, Sail knows no `a.id`, and takes `b.*` for no columns. So the join gets an ON."""
    _, joins = sources_of(select)
    merging = [join for join in joins if join.args.get("using") or join.method == "NATURAL"]
    if not merging or not _needs_the_sides(select, merging):
        return
    outputs, conditions = _joined_outputs(select, probe)
    _expand(select, probe, outputs)
    keys = set()
    for join, (names, condition) in zip(merging, conditions, strict=True):
        keys.update(names)
        join.set("using", None)
        join.set("method", None)
        join.set("on", condition)
    for each in own_columns(select):
        values = [value for name, value in outputs if name.lower() == each.name.lower()]
        if each.table or each.name.lower() not in keys or len(values) != 1 or output_meant_by(each):
            continue
        each.replace(named(values[0], each.name) if each.parent is select else values[0].copy())
    probe.forget(select)


def expand_stars(select: exp.Select, probe: Probe) -> None:
    if not any(_is_star(item) for item in select.expressions):
        return
    names = [name for name, _ in probe.inputs(select) or ()]
    is_qualified = any(each.table for item in select.expressions for each in _left_out(item))
    if names and len(set(map(str.lower, names))) == len(names) and not is_qualified:
        _expand(select, probe, [(name, column(name)) for name in names])
    else:
        _expand(select, probe, _joined_outputs(select, probe)[0])


def _expand(select: exp.Select, probe: Probe, everything: list[_Output]) -> None:
    items = []
    for item in select.expressions:
        if not _is_star(item):
            items.append(item)
            continue
        outputs = _outputs_of(item, select, probe) if isinstance(item, exp.Column) else everything
        for unwanted in _left_out(item):
            outputs = _without(outputs, unwanted, select)
        for name, value in outputs:
            items.append(value.copy() if isinstance(value, exp.Column) else named(value, name))
    select.set("expressions", items)


def _outputs_of(star: exp.Column, select: exp.Select, probe: Probe) -> list[_Output]:
    """Of `table.*`, or of `struct.*`."""
    first, joins = sources_of(select)
    for source in [first, *(join.this for join in joins)]:
        if source and source.alias_or_name.lower() == star.table.lower() and not isinstance(source, exp.Lateral):
            return _source_outputs(source, probe)
    fields = probe.inputs(select, star.table)
    if not fields:
        raise needs_spark(f"`{star.table}.*` in this query")
    return [(name, column(name, star.table)) for name, _ in fields]


def _without(outputs: list[_Output], unwanted: exp.Column, select: exp.Select) -> list[_Output]:
    table = unwanted.table.lower()
    if table and table not in table_names(select):
        raise needs_spark("EXCEPT with a field of a struct")
    kept = []
    for name, value in outputs:
        is_of_table = not table or value.text("table").lower() == table
        if not (is_of_table and name.lower() == unwanted.name.lower()):
            kept.append((name, value))
    if len(kept) == len(outputs):
        raise LocalError(f"[UNRESOLVED_COLUMN] there is no column `{unwanted.name}` for EXCEPT to leave out")
    if len(kept) < len(outputs) - 1:
        raise LocalError(f"[AMBIGUOUS_REFERENCE] EXCEPT names `{unwanted.name}`, which several tables have")
    return kept


def _joined_outputs(select: exp.Select, probe: Probe) -> tuple[list[_Output], list[tuple[list[str], exp.Expr]]]:
    """The columns of `*`, and for each join with USING its keys and the condition that it stands for."""
    first, joins = sources_of(select)
    if not first:
        return [], []
    outputs, conditions = _source_outputs(first, probe), []
    for join in joins:
        right = _source_outputs(join.this, probe)
        keys = [key.name.lower() for key in join.args.get("using") or ()]
        if join.method == "NATURAL":
            keys = [name.lower() for name, _ in outputs if name.lower() in _by_name(right)]
        if keys or join.method == "NATURAL":
            merged, condition = _merged(join, keys, _by_name(outputs), _by_name(right))
            conditions.append((keys, condition))
            # The keys come first, and once.
            outputs = merged + [output for output in outputs if output[0].lower() not in keys]
            right = [output for output in right if output[0].lower() not in keys]
        if join.kind not in ("SEMI", "ANTI"):
            outputs = outputs + right
    for lateral in select.args.get("laterals") or ():
        outputs = outputs + _source_outputs(lateral, probe)
    return outputs, conditions


def _merged(
    join: exp.Join, keys: list[str], left: dict[str, _Output], right: dict[str, _Output]
) -> tuple[list[_Output], exp.Expr]:
    merged: list[_Output] = []
    equalities: list[exp.Expr] = []
    for key in keys:
        if key not in left or key not in right:
            raise LocalError(f"[UNRESOLVED_USING_COLUMN_FOR_JOIN] only one side of the join has the column `{key}`")
        (name, ours), (_, theirs) = left[key], right[key]
        equalities.append(exp.EQ(this=ours.copy(), expression=theirs.copy()))
        if join.side == "FULL":
            merged.append((name, call("coalesce", ours, theirs)))
        elif join.side == "RIGHT":
            merged.append(right[key])
        else:
            merged.append(left[key])
    return merged, exp.and_(*equalities or [exp.true()])


def _source_outputs(source: exp.Expr, probe: Probe) -> list[_Output]:
    if isinstance(source, exp.Lateral):
        if not source.alias_column_names:
            raise needs_spark("this `*` over a lateral view that does not name its columns")
        return [(name, column(name)) for name in source.alias_column_names]
    fields = probe.source_fields(source)
    if source.args.get("pivots"):
        return [(name, column(name)) for name, _ in fields]
    if not source.alias_or_name:
        number = source.parent.index if isinstance(source.parent, exp.Join) else "first"
        source.set("alias", exp.TableAlias(this=exp.to_identifier(f"gen_source_{number}")))
    return [(name, column(name, source.alias_or_name)) for name, _ in fields]


def _needs_the_sides(select: exp.Select, merging: list[exp.Join]) -> bool:
    keys = {key.name.lower() for join in merging for key in join.args.get("using") or ()}
    is_natural = any(join.method == "NATURAL" for join in merging)
    for each in select.find_all(exp.Column):
        if each.table and (each.is_star or is_natural or each.name.lower() in keys):
            return True
    return False


def _by_name(outputs: list[_Output]) -> dict[str, _Output]:
    return {output[0].lower(): output for output in outputs}


def _is_star(item: exp.Expr) -> bool:
    return isinstance(item, exp.Star) or (isinstance(item, exp.Column) and item.is_star)


def _left_out(item: exp.Expr) -> list[exp.Column]:
    if not _is_star(item):
        return []
    star = item.this if isinstance(item, exp.Column) else item
    return star.args.get("except_") or []
