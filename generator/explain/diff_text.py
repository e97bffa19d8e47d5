"""A change, written for a terminal or for a pull request."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from generator.explain.changes import BatchChange, Changes
from generator.explain.mermaid import change_chart, renders
from generator.plan.estimate import Estimate
from generator.runs.wording import clock, counted, some

#: GitHub refuses a comment of over 65,536 characters. Counting bytes is on the safe side.
MAX_COMMENT_BYTES = 65_000
#: Lets a CI job find its earlier comment.
MARKER = "<!-- gen diff -->"
_CHART_LOADS = 40


class Section(NamedTuple):
    title: str
    #: Each starts with `+`, `-`, `~`, `!` or a space.
    lines: list[str]


def headline(changes: Changes) -> str:
    if not changes.any:
        return f"No changes against {changes.against}."
    kinds = {"added": changes.loads_added, "removed": changes.loads_removed, "changed": changes.loads_changed}
    parts = [f"{counted(len(loads), 'load')} {what}" for what, loads in kinds.items() if loads]
    parts += [f"{len(changes.downstream):,} downstream"] if changes.downstream else []
    parts += [f"{counted(len(changes.settings), 'setting')} changed"] if changes.settings else []
    return f"Against {changes.against}: {', '.join([*parts, counted(len(changes.files), 'file') + ' of the bundle'])}."


def sections(changes: Changes) -> list[Section]:
    loads = [f"+ {load}" for load in changes.loads_added] + [f"- {load}" for load in changes.loads_removed]
    loads += [f"~ {load}: {some([*map(str, found)], 6, '; ')}" for load, found in changes.loads_changed.items()]
    found = [
        Section("Dangerous", [f"! {danger.message}" for danger in changes.dangers]),
        Section("Loads", loads),
        Section("Downstream of these", [f"  {load}" for load in changes.downstream]),
        Section("Data edges", _edges(changes.edges_added, changes.edges_removed)),
        Section("Thread edges", _edges(changes.thread_edges_added, changes.thread_edges_removed)),
        Section("Jobs", [f"+ {job}" for job in changes.jobs_added] + [f"- {job}" for job in changes.jobs_removed]),
        Section("Width and estimated time", [_batch(batch) for batch in changes.batches]),
    ]
    for topic, title in {"compute": "Compute", "schedule": "Schedule", "alerts": "Alerts", "other": "Settings"}.items():
        found.append(Section(title, [f"~ {one}" for one in changes.settings if one.topic == topic]))
    found.append(Section("Shipped files", [f"~ {file}" for file in changes.shipped_files]))
    if not any(section.lines for section in found):
        found.append(Section("Files of the bundle", [f"~ {file}" for file in changes.files]))
    return [Section(title, [*map(_printable, lines)]) for title, lines in found if lines]


def _printable(line: str) -> str:
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in line)


def _edges(added: list[tuple[str, str]], removed: list[tuple[str, str]]) -> list[str]:
    return [f"{mark} {need} -> {load}" for mark, edges in (("+", added), ("-", removed)) for need, load in edges]


def _batch(batch: BatchChange) -> str:
    def figures(estimate: Estimate) -> dict[str, str]:
        shown = {"width": str(estimate.width), "time": clock(estimate.seconds)}
        return shown | {
            "cluster starts": str(estimate.cluster_starts),
            "cluster hours": f"{estimate.cluster_hours:.2f}",
        }

    sides = [figures(side) for side in (batch.before, batch.after) if side]
    values = {name: " -> ".join(dict.fromkeys(side[name] for side in sides)) for name in sides[0]}
    text = ", ".join(f"{name} {value}" for name, value in values.items() if value not in ("0", "0.00"))
    mark = "+" if not batch.before else "~" if batch.after else "-"
    return f"{mark} {batch.name}: {text}" + (" (from guessed times)" if batch.guessed else "")


def _cut(section: Section, most: int | None) -> list[str]:
    shown = section.lines[:most]
    return shown + ([f"  ... and {len(section.lines) - len(shown):,} more"] if shown != section.lines else [])


def terminal_lines(changes: Changes, most: int | None) -> Iterator[str]:
    yield headline(changes)
    for section in sections(changes):
        yield from ["", section.title, *(f"  {line}" for line in _cut(section, most))]


def markdown(changes: Changes) -> str:
    """Lists are shortened, all alike, until the comment fits."""
    found, chart, most = sections(changes), _chart(changes), 200
    while True:
        blocks = [MARKER, "### Warehouse changes", re.sub(r"([\\`*_<>\[\]@#&~])", r"\\\1", headline(changes))]
        for section in found:
            # A fence keeps users' text from being read as Markdown, HTML or a mention. That text never starts a line.
            body = "```diff\n" + "\n".join(_cut(section, most)) + "\n```"
            title = f"{section.title} ({len(section.lines):,})"
            if section.title == "Dangerous":
                blocks += [f"> [!CAUTION]\n> **{title}**: check these before you merge.", body]
            else:
                opened = " open" if len(section.lines) <= 10 else ""
                blocks.append(f"<details{opened}><summary>{title}</summary>\n\n{body}\n\n</details>")
        text = "\n\n".join(blocks + chart) + "\n"
        if len(text.encode()) <= MAX_COMMENT_BYTES or not most:
            return text
        most //= 2


def _chart(changes: Changes) -> list[str]:
    """The changed loads, the ends of changed edges, and then their neighbours, while there is room."""
    changed = dict.fromkeys(changes.edges_added, "added") | dict.fromkeys(changes.edges_removed, "removed")
    states = dict.fromkeys(changes.loads_added, "added") | dict.fromkeys(changes.loads_removed, "removed")
    states |= dict.fromkeys(changes.loads_changed, "changed")
    edges = dict.fromkeys(changes.edges_around, "unchanged") | changed
    downstream = set(changes.downstream)
    touching = [edge for edge in edges if edge in changed or states.keys() & set(edge)]
    for load in [*(load for edge in touching for load in edge), *changes.downstream]:
        states.setdefault(load, "downstream" if load in downstream else "unchanged")
    if not states:
        return []
    for count in range(_CHART_LOADS, 0, -5):
        shown = dict(list(states.items())[:count])
        chart = change_chart(shown, {edge: state for edge, state in edges.items() if shown.keys() >= set(edge)})
        if renders(chart):
            break
    legend = "Green is added, red removed, yellow changed, blue downstream."
    left_out = f" {counted(len(states) - len(shown), 'more load')} left out." if len(states) > len(shown) else ""
    return [f"```mermaid\n{chart}```", legend + left_out]
