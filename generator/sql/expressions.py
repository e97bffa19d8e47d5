"""What an expression does with the row that it is given."""

from generator.sql.lexer import BadSql, Tokens

_AGGREGATES = frozenset(
    """
    ANY ANY_VALUE APPROX_COUNT_DISTINCT APPROX_PERCENTILE APPROX_TOP_K ARRAY_AGG AVG BIT_AND BIT_OR BIT_XOR BOOL_AND
    BOOL_OR COLLECT_LIST COLLECT_SET CORR COUNT COUNT_IF COVAR_POP COVAR_SAMP EVERY FIRST FIRST_VALUE HISTOGRAM_NUMERIC
    KURTOSIS LAST LAST_VALUE LISTAGG MAX MAX_BY MEAN MEDIAN MIN MIN_BY MODE PERCENTILE PERCENTILE_APPROX PERCENTILE_CONT
    PERCENTILE_DISC REGR_AVGX REGR_AVGY REGR_COUNT REGR_INTERCEPT REGR_R2 REGR_SLOPE REGR_SXX REGR_SXY REGR_SYY SKEWNESS
    SOME STD STDDEV STDDEV_POP STDDEV_SAMP STRING_AGG SUM TRY_AVG TRY_SUM VAR_POP VAR_SAMP VARIANCE
    """.split()  # noqa: SIM905
)


def columns_named(expression: str) -> list[str]:
    """Outside subqueries, and in lower case. There are none for an expression that the parser cannot read.

    >>> sorted(columns_named("Price * (select max(rate) from rates) + raw :fee"))
    ['price', 'raw']
    """
    from generator.sql.parser import GaveUp, columns_outside_subqueries

    try:
        return columns_outside_subqueries(f"({Tokens(expression).code})")
    except (BadSql, GaveUp):
        return []


def aggregate_in(expression: str) -> str | None:
    """The first function outside subqueries that makes one value of all rows.

    >>> aggregate_in("ts > max(ts) - 1"), aggregate_in("ts > (select max(ts) from t) and name like any ('a%')")
    ('max', None)
    """
    tokens, index = Tokens(expression), 0
    while index < len(tokens.words):
        word, following = tokens.word(index), tokens.word(index + 1)
        if word == "(" and following in ("SELECT", "WITH", "FROM"):
            index = tokens.after_group(index)
            continue
        is_quantifier = tokens.word(index - 1) in ("LIKE", "ILIKE")
        if word in _AGGREGATES and following == "(" and not is_quantifier and tokens.word(index - 1) != ".":
            after = tokens.after_group(index + 1)
            if not _has_window(tokens, after):
                return word.lower()
        index += 1
    return None


def _has_window(tokens: Tokens, after_call: int) -> bool:
    """OVER may come after `IGNORE NULLS`, `FILTER (...)` or `WITHIN GROUP (...)`."""
    index = after_call
    while tokens.word(index) in ("IGNORE", "RESPECT", "NULLS", "FILTER", "WITHIN", "GROUP", "("):
        index = tokens.after_group(index)
    return tokens.word(index) == "OVER"
