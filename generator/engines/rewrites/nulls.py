"""Where Sail would keep a row that Spark leaves out because of a null."""

from sqlglot import exp

from generator.engines.errors import needs_spark
from generator.engines.rewrites.probe import Probe
from generator.engines.rewrites.tree import by_position, template, write
from generator.runtime.sql import literal


def not_in(node: exp.Expr, probe: Probe) -> exp.Expr | None:
    """Sail takes an `IN (query)` that a null leaves unknown for false, so under a NOT it would hold.

    There, unknown must count as true instead, and so the test becomes whether any row may be equal.
    """
    if not (isinstance(node, exp.In) and node.args.get("query")):
        return None
    operators: list[type[exp.Expr]] = []  # From the inside out.
    test: exp.Expr = node
    while isinstance(test.parent, exp.And | exp.Or | exp.Not | exp.Paren):
        test = test.parent
        if not isinstance(test, exp.Paren):
            operators.append(type(test))
    values = node.this.expressions if isinstance(node.this, exp.Tuple) else [node.this]
    # Sail has a join of its own for the plainest case, which is right and takes linear time.
    is_plain = len(values) == 1 and isinstance(test.parent, exp.Where) and set(operators[1:]) <= {exp.And}
    if operators.count(exp.Not) % 2 == 0 or is_plain:
        return None
    source, columns = by_position(node.args["query"].unnest().copy(), len(values))
    may_be_equal = [
        template("coalesce(:ours = :theirs, true)", ours=ours, theirs=theirs)
        for ours, theirs in zip(values, columns, strict=True)
    ]
    rows = exp.Select(expressions=[exp.Literal.number(1)], from_=source, where=exp.Where(this=exp.and_(*may_be_equal)))
    return exp.Exists(this=rows)


def unpivot(tree: exp.Expr) -> None:
    """Sail keeps the rows without a value and ignores aliases. So each row is joined to the numbers of its columns."""
    for clause in reversed(list(tree.find_all(exp.Pivot))):  # Inner ones first.
        source = clause.parent
        if not (source and clause.args.get("unpivot")):
            continue
        if len(source.args["pivots"]) > 1 or isinstance(clause.expressions[0], exp.Tuple):
            raise needs_spark("this UNPIVOT")
        source.set("pivots", None)
        rows = _unpivoted(source, clause)
        source.replace(exp.Subquery(this=rows, alias=clause.args.get("alias")))


def _unpivoted(source: exp.Expr, clause: exp.Pivot) -> exp.Expr:
    (listed,) = clause.fields
    columns, labels, values = [], "", ""
    for number, item in enumerate(listed.expressions):
        columns.append(write(item.unalias()))
        labels += f" WHEN gen_number = {number} THEN {literal(item.alias_or_name)}"
        values += f" WHEN gen_number = {number} THEN {columns[-1]}"
    query = (
        f"SELECT * EXCEPT (gen_number, {', '.join(columns)}),"
        f" CASE{labels} END AS {write(listed.this)}, CASE{values} END AS {write(clause.expressions[0])}"
        f" FROM {write(source)} CROSS JOIN (SELECT id AS gen_number FROM range({len(columns)})) AS gen_numbers"
    )
    if not clause.args.get("include_nulls"):
        query += f" WHERE CASE{values} END IS NOT NULL"
    return template(query).unnest()
