"""Checks a statement's syntax, as far as the parser knows Databricks SQL. Valid SQL must not be refused here."""

import re
from collections.abc import Sequence

from generator.diagnostics.codes import Code
from generator.sql.blanks import Edit, edited
from generator.sql.heads import Head
from generator.sql.lexer import BadSql, Tokens
from generator.sql.scripts import Span
from generator.sql.tables import TablePlace, after_name

MAX_SQL_DEPTH = 500
#: A tree takes about a kilobyte for each token.
_MAX_PARSED_TOKENS = 200_000
#: Words that the parser does not know, and that can be left out.
_LEFT_OUT = re.compile(
    r"\b(with\s+schema\s+evolution|deep(?=\s+clone\b)|max\s+recursion\s+level\s+\d+|with\s+single\s+partition)\b",
    re.IGNORECASE,
)
#: Syntax that the parser knows only in part. Where it refuses a statement with these words, it may be the one at fault.
_PARTLY_KNOWN = re.compile(
    r"\|>|(?<!CREATE )(?<!REPLACE )\bTABLE \(|\( (DESC|DESCRIBE|SHOW) |\) IF NOT EXISTS|! [<>]|^FROM .* INSERT "
    r"|> > >|\bWITH \(|\b(MASK|ROW FILTER) \w"
    r"|\b(REPLACE (WHERE|USING|ON)|STREAM|SYSTEM_TIME|SYSTEM_VERSION|VECTOR_SEARCH|"
    r"WITH VALUES|OVERWRITE( LOCAL)? DIRECTORY)\b"
)
_PIPE_OPERATORS = frozenset(
    """
    AGGREGATE ANTI AS CLUSTER CROSS DISTRIBUTE DROP EXCEPT EXTEND FULL INNER INTERSECT JOIN LEFT LIMIT MINUS NATURAL
    OFFSET ORDER PIVOT RIGHT SELECT SEMI SET SORT TABLESAMPLE UNION UNPIVOT WHERE WINDOW
    """.split()  # noqa: SIM905
)
#: Inside another statement, no line starts with these words.
_STATEMENT_STARTS = {
    "INSERT": ("INTO", "OVERWRITE"),
    "MERGE": ("INTO",),
    "DELETE": ("FROM",),
    **dict.fromkeys(("CREATE", "DROP", "ALTER", "TRUNCATE"), ("OR", "TABLE", "VIEW", "TEMP", "TEMPORARY")),
}
_ANY_TABLE = "gen_table"
_BRACKETS = frozenset("()[]<>")
_TYPES_THAT_NEST = ("ARRAY", "MAP", "STRUCT")


class Checked:
    """The result of checking one simple statement or condition. Making one raises `BadSql` for a syntax error."""

    def __init__(self, tokens: Tokens, span: Span, head: Head | None, places: Sequence[TablePlace]) -> None:
        self._tokens, self._places = tokens, places
        #: Why the parser gave up, if it did.
        self.unchecked = ""
        #: The last parts, in upper case, of the tables that only the parser has found.
        self.further_tables: frozenset[str] = frozenset()
        _check_brackets(tokens, span)
        _check_pipe_operators(tokens, span)
        if head is not None and head.kind not in ("query", "change"):
            _check_is_one_statement(tokens, span, head)
        if span.after - span.first > _MAX_PARSED_TOKENS:
            self.unchecked = "it is too long"
        elif head is None:
            self._check_query_in(span)
        elif not head.has_queries:
            return
        elif head.kind in ("query", "change"):
            if not self._parses(span):
                raise unknown_statement(tokens, span)
        elif tokens.word(span.first) != "CREATE" or not self._parses(span):
            self._check_query_in(span)

    def _check_query_in(self, span: Span) -> None:
        """Of a statement that the parser does not know, it can still check the query."""
        select = next(self._tokens.places("SELECT", span.first, span.after), None)
        if select is None:
            return
        enclosing = []
        for index in range(span.first, select):
            if self._tokens.word(index) == "(":
                enclosing.append(index)
            elif self._tokens.word(index) == ")":
                enclosing.pop()
        if enclosing:
            self._parses(Span(select, self._tokens.after_group(enclosing[-1]) - 1))
        else:
            self._parses(Span(select, span.after))

    def _parses(self, span: Span) -> bool:
        """False if the parser does not know this kind of statement."""
        # The parser takes a sixth of a second to import, and a build that finds everything in its cache needs none.
        from generator.sql.parser import GaveUp, second_opinion

        tokens, sql = self._tokens, self._for_the_parser(span)
        known = {tokens.word(after_name(tokens, place.first) - 1).strip("`") for place in self._places}
        try:
            opinion = second_opinion(sql, known | {_ANY_TABLE.upper()})
        except (BadSql, GaveUp) as fault:
            if _PARTLY_KNOWN.search(" ".join(tokens.words[span.first : span.after])):
                return True
            if isinstance(fault, BadSql):
                fault.offset = _lines_on(tokens.text, tokens.starts[span.first], sql.count("\n", 0, fault.offset))
                raise
            self.unchecked = str(fault)
            return True
        self.further_tables = opinion.further_tables
        return opinion.is_understood

    def _for_the_parser(self, span: Span) -> str:
        """The statement on the same lines, in forms that the parser knows."""
        tokens, edits = self._tokens, []
        for colon in filter(tokens.is_parameter, tokens.places(":", span.first, span.after)):
            edits.append(Edit(tokens.starts[colon], tokens.ends[colon + 1], plain="'1'"))
        if "$$" in tokens.code[tokens.starts[span.first] : tokens.ends[span.after - 1]]:
            for index in range(span.first, span.after):
                if tokens.word(index).startswith("$$"):
                    lines = "\n" * tokens.word(index).count("\n")
                    edits.append(Edit(tokens.starts[index], tokens.ends[index], plain=f"'{lines}'"))
        for window in tokens.places("WINDOW", span.first, span.after):
            if tokens.word(window + 1) == "(":  # The function, which the parser takes for the clause after GROUP BY.
                edits.append(Edit(tokens.starts[window], tokens.ends[window], plain="time_window"))
        for arrow in tokens.places("=>", span.first + 1, span.after):
            if tokens.is_name(arrow - 1):  # An argument's name, which may be a keyword. Else it is part of `<=>`.
                edits.append(Edit(tokens.starts[arrow - 1], tokens.ends[arrow - 1], plain="argument"))
        for place in self._places:
            if not span.first <= place.first < span.after:
                continue
            if tokens.word(place.first) == "IDENTIFIER":
                start, end = tokens.starts[place.first], tokens.ends[after_name(tokens, place.first) - 1]
                edits.append(Edit(start, end, plain=_ANY_TABLE + "\n" * tokens.code.count("\n", start, end) + " "))
            if place.is_query:
                edits.append(Edit(tokens.starts[place.first - 1], tokens.ends[place.first - 1], plain="SELECT * FROM"))
        sql = edited(tokens.code, tokens.starts[span.first], tokens.ends[span.after - 1], edits).text
        if {"EVOLUTION", "DEEP", "RECURSION", "SINGLE"}.isdisjoint(tokens.words[span.first : span.after]):
            return sql
        return _LEFT_OUT.sub(lambda words: re.sub(r"\S", " ", words[0]), sql)


def unknown_statement(tokens: Tokens, span: Span) -> BadSql:
    message = f"the SQL does not parse from `{tokens.spelling(span.first)[:40]}` on"
    return BadSql(message, tokens.starts[span.first], beyond_us=True)


def _check_brackets(tokens: Tokens, span: Span) -> None:
    """They must pair up, and not nest so deeply that the compiled parser overflows the stack."""
    words, opened, types = tokens.words, [], 0
    for index in tokens.places_of_any(_BRACKETS, span.first, span.after):
        word = words[index]
        if word in "([":
            opened.append(index)
        elif word in ")]":
            if not opened:
                raise BadSql(f"the SQL does not parse: this `{word}` closes nothing", tokens.starts[index])
            opened.pop()
        elif word == "<" and words[index - 1] in _TYPES_THAT_NEST:
            types += 1
        elif word == ">" and types:
            types -= 1
        if len(opened) > MAX_SQL_DEPTH or types > MAX_SQL_DEPTH:
            raise BadSql(f"the SQL is nested more than {MAX_SQL_DEPTH} deep", tokens.starts[index], Code.OVER_LIMIT)
    if opened:
        raise BadSql(f"the SQL does not parse: this `{words[opened[-1]]}` is never closed", tokens.starts[opened[-1]])


def _check_is_one_statement(tokens: Tokens, span: Span, head: Head) -> None:
    """For statements that the parser does not check. One could otherwise hide the next, with its tables."""
    end = span.after
    if head.role in ("used schema", "used catalog") and head.after < span.after:
        end = after_name(tokens, head.after)
    for index in range(head.after, end):
        word = tokens.word(index)
        starts_a_query = word == "SELECT" and not head.has_queries
        if (starts_a_query or tokens.word(index + 1) in _STATEMENT_STARTS.get(word, ())) and tokens.starts_line(index):
            end = index
            break
    if end < span.after:
        message = f"the SQL does not parse: a `;` seems to be missing before `{tokens.spelling(end)[:40]}`"
        raise BadSql(message, tokens.starts[end], beyond_us=True)


def _check_pipe_operators(tokens: Tokens, span: Span) -> None:
    for pipe in tokens.places("|>", span.first, span.after):
        if tokens.word(pipe + 1) not in _PIPE_OPERATORS:
            message = "the SQL does not parse: an operator such as WHERE or SELECT must follow `|>`"
            raise BadSql(message, tokens.starts[pipe], beyond_us=True)


def _lines_on(text: str, offset: int, lines: int) -> int:
    for _ in range(lines):
        offset = text.find("\n", offset) + 1
    return offset
