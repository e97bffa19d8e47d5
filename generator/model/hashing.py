"""Hash profiles: how typed values become hash keys and hashdiffs, as SQL. A published profile never changes."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

ProfileName = Literal["bundlegen_v1", "automate_dv"]
DEFAULT_PROFILE: ProfileName = "bundlegen_v1"


class Value(NamedTuple):
    """A SQL expression and its type."""

    sql: str
    type: str


class Profile:
    """`bundlegen_v1`: SHA-256 over escaped values, so that no two inputs share a text."""

    #: The key of ghost rows, and of references to nothing.
    zero = "0" * 64
    #: Whether a hashdiff stays the same when a column that is null is added.
    ignores_new_columns = True

    def digest(self, text: str) -> str:
        return f"sha2({text}, 256)"

    def text(self, value: Value) -> str:
        forms = {"string": "{}", "binary": "hex({})", "timestamp": "CAST(unix_micros({}) AS STRING)"}
        return forms.get(value.type, "CAST({} AS STRING)").format(value.sql)

    def key(self, parts: Sequence[Value]) -> str:
        return self.digest(self.key_text(parts))

    def key_text(self, parts: Sequence[Value]) -> str:
        if len(parts) == 1:
            return self._escaped(parts[0], "upper(trim({}))")
        return _joined("|", [f"coalesce({self._escaped(part, 'upper(trim({}))')}, '')" for part in parts])

    def hashdiff(self, columns: Mapping[str, Value]) -> str:
        """Each value follows its column's name, and a null leaves no trace."""
        texts = [f"concat('{name}=', {self._escaped(value)})" for name, value in sorted(columns.items())]
        return self.digest(_joined("|", texts))

    def _escaped(self, value: Value, cleaned: str = "{}") -> str:
        if value.type != "string":
            return self.text(value)
        return f"replace(replace({cleaned.format(value.sql)}, '%', '%25'), '|', '%7C')"


class AutomateDv(Profile):
    """The defaults of AutomateDV 0.11 on Databricks, with their blindness to case and their collisions."""

    zero = "0" * 32
    ignores_new_columns = False

    def digest(self, text: str) -> str:
        return f"upper(md5({text}))"

    def key_text(self, parts: Sequence[Value]) -> str:
        texts = [f"coalesce(nullif(upper(trim(CAST({part.sql} AS STRING))), ''), '^^')" for part in parts]
        return _joined("||", texts)

    def hashdiff(self, columns: Mapping[str, Value]) -> str:
        return self.key([value for _, value in sorted(columns.items())])


PROFILES: Mapping[ProfileName, Profile] = {"bundlegen_v1": Profile(), "automate_dv": AutomateDv()}


def is_given(parts: Sequence[Value]) -> str:
    tests = [f"trim({part.sql}) <> ''" if part.type == "string" else f"{part.sql} IS NOT NULL" for part in parts]
    return tests[0] if len(tests) == 1 else f"({' OR '.join(tests)})"


def _joined(separator: str, texts: Sequence[str]) -> str:
    if not texts:
        return "''"
    gap = "\n    " if len(texts) > 1 else " "
    return f"concat_ws('{separator}',{gap}{f',{gap}'.join(texts)})"
