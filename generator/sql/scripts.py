"""Where statements end. A scripting block, `BEGIN ... END`, is one statement that holds others."""

from collections.abc import Iterator
from typing import NamedTuple

from generator.sql.lexer import BadSql, Tokens

#: The word that ends the condition which each of these starts. `CASE` and `WHEN` here are statements, not expressions.
_CONDITION_ENDS = {"IF": "THEN", "ELSEIF": "THEN", "CASE": "THEN", "WHEN": "THEN", "WHILE": "DO", "FOR": "DO"}
_CONDITION_ENDS["UNTIL"] = "END"
#: `END IF` and its like close no block.
_CONSTRUCTS = ("IF", "CASE", "WHILE", "FOR", "LOOP", "REPEAT")


class Span(NamedTuple):
    """The tokens from `first` up to `after`."""

    first: int
    after: int
    #: The condition of an `IF` or a loop, which is no statement.
    is_condition: bool = False


class TopStatement(NamedTuple):
    """What is sent to Spark in one piece."""

    span: Span
    #: The simple statements and conditions in it. Outside a block that is the statement itself.
    pieces: tuple[Span, ...]
    is_block: bool = False


def split(tokens: Tokens, strict: bool = True) -> Iterator[TopStatement]:
    """Unless `strict`, a block that is not understood takes the rest of the text."""
    runs = _between_semicolons(tokens)
    for run in runs:
        begin = _block_start(tokens, run)
        if begin is None:
            yield TopStatement(run, (run,))
            continue
        block = _Block(tokens)
        if begin > run.first + 2:  # The head of a procedure.
            block.pieces.append(Span(run.first, begin))
        try:
            after = block.read(Span(begin, run.after), runs)
        except BadSql:
            if strict:
                raise
            after = max(rest.after for rest in _between_semicolons(tokens))
            yield TopStatement(Span(run.first, after), (), is_block=True)
            return
        yield TopStatement(Span(run.first, after), tuple(block.pieces), is_block=True)


def _between_semicolons(tokens: Tokens) -> Iterator[Span]:
    first = 0
    for after in (*tokens.places(";"), len(tokens.words)):
        if after > first:
            yield Span(first, after)
        first = after + 1


def _block_start(tokens: Tokens, run: Span) -> int | None:
    first = run.first
    if tokens.word(first) == "CREATE" and "PROCEDURE" in tokens.words[first : first + 4]:
        return next(tokens.places("BEGIN", first, run.after), None)
    if _is_label(tokens, first):
        first += 2
    if tokens.word(first) == "BEGIN" and tokens.word(first + 1) not in ("TRANSACTION", "WORK", ";", ""):
        return first
    return None


def _is_label(tokens: Tokens, index: int) -> bool:
    """`outer: BEGIN` has one, and `IF :n > 0` has none."""
    return tokens.word(index + 1) == ":" and tokens.word(index + 2) in ("BEGIN", "WHILE", "FOR", "LOOP", "REPEAT")


class _Block:
    """Peels the words of control flow off each statement of a block."""

    def __init__(self, tokens: Tokens) -> None:
        self.tokens = tokens
        self.pieces: list[Span] = []
        self.depth = 0

    def read(self, opening: Span, later: Iterator[Span]) -> int:
        """Takes from `later` all that belongs to the block, and gives the index after its last token."""
        run: Span | None = opening
        while run:
            index = run.first
            while index < run.after:
                index = self._step(index, run.after)
            if self.depth == 0:
                return run.after
            run = next(later, None)
        message = "this BEGIN has no END; each statement in a block ends with `;`"
        raise BadSql(message, self.tokens.starts[opening.first])

    def _step(self, index: int, after: int) -> int:
        word = self.tokens.word(index)
        if _is_label(self.tokens, index):
            return index + 2
        if word == "BEGIN":
            self.depth += 1
            return index + 1
        if word in ("ATOMIC", "NOT", "ELSE", "LOOP", "REPEAT"):
            return index + 1
        if word == "END":
            self._end(index, after)
            return after
        if word in _CONDITION_ENDS:
            return self._condition(index, after)
        if word == "DECLARE" and self.tokens.word(index + 2) == "HANDLER":
            return self._after_handled_conditions(index + 4)
        self.pieces.append(Span(index, after))
        return after

    def _end(self, index: int, after: int) -> None:
        label = index + 1
        if self.tokens.word(label) in _CONSTRUCTS:
            label += 1
        else:
            self.depth -= 1
        if after > label + 1:  # Passing over what follows could lose a statement's tables.
            raise BadSql("a `;` is missing after this END", self.tokens.starts[index])

    def _condition(self, opening: int, after: int) -> int:
        words = self.tokens.words
        ending, open_cases = _CONDITION_ENDS[words[opening]], 0
        for index in range(opening + 1, after):
            if words[index - 1] == ".":
                continue
            if words[index] == ending and not open_cases:
                self.pieces.append(Span(opening + 1, index, is_condition=True))
                return index if ending == "END" else index + 1
            if words[index] == "CASE":
                open_cases += 1
            elif words[index] == "END" and open_cases:
                open_cases -= 1
        raise BadSql(f"this {words[opening]} has no {ending}", self.tokens.starts[opening])

    def _after_handled_conditions(self, index: int) -> int:
        """`DECLARE EXIT HANDLER FOR` lists conditions, and then has a statement."""
        while True:
            if self.tokens.word(index) == "SQLSTATE":
                index += 3 if self.tokens.word(index + 1) == "VALUE" else 2
            elif self.tokens.word(index) == "NOT":  # NOT FOUND
                index += 2
            else:
                index = self.tokens.name_at(index)[1] if self.tokens.is_name(index) else index
            if self.tokens.word(index) != ",":
                return index
            index += 1
