"""Files that an import would add to a project. They are built in a copy first, and replace nothing."""

import shutil
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from generator.compiler import Compilation, compile_bundle
from generator.diagnostics.problems import BadMetadata, Place, Problem, Refusal
from generator.model.names import as_key
from generator.reader.folder import find_files

PROJECT_FILE = "project.yml"


@dataclass(frozen=True)
class Notes:
    """What the user must know of an import."""

    to_supply: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    to_check: list[str] = field(default_factory=list)

    def lines(self) -> list[str]:
        sections = {"To supply": self.to_supply, "Not carried over": self.left_out, "To check": self.to_check}
        return [
            line
            for title, notes in sections.items()
            if notes
            for line in ("", f"{title}:", *(f"  - {' '.join(note.split())}" for note in dict.fromkeys(notes)))
        ]


@dataclass(frozen=True)
class Proposal:
    summary: str
    #: By their path in the metadata folder.
    files: Mapping[str, bytes]
    notes: Notes


def has_project(metadata: Path) -> bool:
    return metadata.exists() and bool(find_files(metadata))


def folder_name(metadata: Path) -> str:
    """A project's name, from the folder that it is in."""
    return as_key(metadata.resolve().parent.name).lower()


def existing_project(metadata: Path) -> Compilation | None:
    if not has_project(metadata):
        return None
    try:
        return compile_bundle(metadata)
    except BadMetadata as faults:
        raise Refusal(f"{faults}\nAn import adds to a project that builds; fix the above first.") from None


def trial(metadata: Path, files: Mapping[str, bytes]) -> list[Problem]:
    """The errors of a build with `files` added. Their paths count from the metadata folder."""
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch)
        for name, file in find_files(metadata).items() if metadata.exists() else ():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy / name)
        write_new(copy, files, shown_as=metadata)
        try:
            compile_bundle(copy)
        except BadMetadata as faults:
            start = f"{copy.as_posix()}/"
            return [
                Problem(Place(place.path.removeprefix(start), place.line), code, message.replace(start, ""))
                for place, code, message in (
                    (problem.place, problem.code, problem.message) for problem in faults.problems
                )
            ]
    return []


def write_new(folder: Path, files: Mapping[str, bytes], shown_as: Path | None = None) -> None:
    for name, content in files.items():
        if (folder / name).exists() and (folder / name).read_bytes() != content:
            raise Refusal(
                f"{Place(((shown_as or folder) / name).as_posix())}: an import replaces no file; move this one"
            )
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def claim(taken: set[str], *wishes: str) -> str:
    """The first of the names that is free, or else the last with a number. `taken` is in lower case, and gains it.

    >>> taken = {"etl"}
    >>> claim(taken, "ETL", "job_etl"), claim(taken, "ETL", "job_etl")
    ('job_etl', 'job_etl_2')
    """
    numbered = (f"{wishes[-1][:90].rstrip('_-')}_{count}" for count in range(2, len(taken) + 3))
    name = next(name for names in (wishes, numbered) for name in names if name.lower() not in taken)
    taken.add(name.lower())
    return name


def lowered(names: Iterable[str]) -> set[str]:
    return {name.lower() for name in names}


def valid_key(name: str) -> str:
    """
    >>> valid_key("my-job"), valid_key("[dev] My job")
    ('my-job', 'dev_My_job')
    """
    return name if as_key(name) == name.replace("-", "_") else as_key(name)
