"""Compares two sets of settings, key by key."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from difflib import unified_diff
from typing import Any

_LONGEST_VALUE = 120
#: The first of these keys on a setting's path gives its topic.
_TOPICS = {
    **dict.fromkeys(["compute", "libraries"], "compute"),
    **dict.fromkeys(["schedule", "trigger", "paused", "grain"], "schedule"),
    **dict.fromkeys(["notify", "expected_duration", "max_backlog"], "alerts"),
}


@dataclass(frozen=True)
class Difference:
    """None stands for a setting that is not stated."""

    setting: str
    topic: str
    before: Any
    after: Any

    @property
    def key(self) -> str:
        return self.setting.partition(".")[0]

    def __str__(self) -> str:
        if self.before == self.after:
            return self.setting
        if isinstance(self.before, str) and isinstance(self.after, str) and "\n" in self.before + self.after:
            lines = list(unified_diff(self.before.splitlines(), self.after.splitlines(), n=0))
            marks = [line[0] for line in lines[2:]]  # The first two, `---` and `+++`, are the heading.
            return f"{self.setting} (+{marks.count('+')} -{marks.count('-')} lines)"
        return f"{self.setting} {_shown(self.before)} -> {_shown(self.after)}"


def _shown(value: Any) -> str:
    if value is None:
        return "(not set)"
    text = json.dumps(value, ensure_ascii=False, default=str)
    if len(text) > _LONGEST_VALUE:
        return text[:_LONGEST_VALUE] + "..."
    return text


def _topic(path: tuple[str, ...]) -> str:
    for key in path:
        if key in _TOPICS:
            return _TOPICS[key]
    return "other"


def differences(before: Any, after: Any, path: tuple[str, ...] = ()) -> Iterator[Difference]:
    """
    >>> list(differences({"a": {"paused": True, "b": 1}}, {"a": {"b": 1}}))
    [Difference(setting='a.paused', topic='schedule', before=True, after=None)]
    """
    if before == after:
        return
    # `{}` against nothing has no key to go into, and is a difference all the same: think of `serverless: {}`.
    if isinstance(before, Mapping | None) and isinstance(after, Mapping | None) and (before or after):
        before, after = before or {}, after or {}
        for key in sorted(before.keys() | after.keys()):
            yield from differences(before.get(key), after.get(key), (*path, key))
    else:
        yield Difference(".".join(path), _topic(path), before, after)
