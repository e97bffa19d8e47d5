"""The one place where a bundle reaches the disk.

A manifest lists the files that are ours, each with a digest of what we wrote. While a build writes, it lists both the
old and the new digests, so a build that is killed leaves nothing that the next one cannot account for.
"""

import hashlib
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from generator.diagnostics.codes import Code
from generator.diagnostics.problems import BadMetadata, Place, Problem
from generator.templating import BANNER

MANIFEST = ".gen-manifest"
_TEMPORARY = ".gen-writing"
_HEADER = f"# {BANNER}: the files that it owns here, and their digests. After a merge conflict, build again.\n"
_ENTRY = re.compile(r"^([0-9a-f]{12}) ([^\\:\r\n]+)", re.MULTILINE)


@dataclass(frozen=True)
class Changes:
    """How a folder differs from the bundle that it should hold."""

    #: For each path to write or remove: missing, stale, hand-edited or left over.
    states: Mapping[str, str]
    #: What the paths to write or remove hold now.
    present: Mapping[str, bytes]
    #: Once ours, no longer generated, and edited since: now the user's.
    abandoned: tuple[str, ...]
    known: Mapping[str, set[str]]


def compare(files: Mapping[str, bytes], out: Path) -> Changes:
    """Raises `BadMetadata` where someone else's file is in the way."""
    manifest = _read(out, MANIFEST)
    known: dict[str, set[str]] = {}
    for digest, path in _ENTRY.findall((manifest or b"").decode(errors="replace")):
        if not {"", ".", ".."} & set(path.split("/")):
            known.setdefault(path, set()).add(digest)
    states, present, abandoned = {}, {}, []
    foreign = _blocked_folders({*files, *known}, out)
    renamed = {path.lower() for path in known.keys() - files.keys()}
    for path in [] if foreign else sorted({*files, *known}):
        content, wanted = _read(out, path), files.get(path)
        # Where names ignore case, a file that is renamed only in case is found under its new name as well.
        if content is None or (wanted is not None and path not in known and path.lower() in renamed):
            if wanted is not None:
                states[path] = "missing"
        elif content != wanted:
            present[path] = content
            ours = _digest(content) in known.get(path, ())
            if wanted is None and ours:
                states[path] = "left over"
            elif wanted is None:
                abandoned.append(path)
            elif path in known or BANNER.encode() in content[:200]:
                states[path] = "stale" if ours else "hand-edited"
            else:
                foreign.append(path)
    if foreign:
        message = "`gen build` did not write this, and will not overwrite it; move it away, or choose another --out"
        raise BadMetadata(Problem(Place((out / path).as_posix()), Code.FILE_IN_THE_WAY, message) for path in foreign)
    if manifest != _manifest(files, {}):
        states[MANIFEST] = "stale" if manifest else "missing"
    return Changes(states, present, tuple(abandoned), known)


def write(files: Mapping[str, bytes], changes: Changes, out: Path) -> None:
    (out / _TEMPORARY).unlink(missing_ok=True)
    if not changes.states:
        return
    out.mkdir(parents=True, exist_ok=True)
    _replace(out, MANIFEST, _manifest(files, changes.known))
    for path in (path for path, state in changes.states.items() if state == "left over"):
        (out / path).unlink()
        with suppress(OSError):
            for folder in Path(path).parents[:-1]:
                (out / folder).rmdir()
    written = [path for path in changes.states if path in files]
    for name in {path.rpartition("/")[0] for path in written}:
        (out / name).mkdir(parents=True, exist_ok=True)
    for path in written:
        _replace(out, path, files[path])
    _replace(out, MANIFEST, _manifest(files, {}))


def _blocked_folders(paths: set[str], out: Path) -> list[str]:
    """A link would lead writes and removals out of the bundle."""
    folders = {
        folder for name in {path.rpartition("/")[0] for path in paths} for folder in (Path(name), *Path(name).parents)
    }
    return sorted(
        folder.as_posix()
        for folder in folders
        if (out / folder).is_file() or (folder.parts and (out / folder).is_symlink())
    )


def _read(out: Path, path: str) -> bytes | None:
    try:
        with open(f"{out}/{path}", "rb", buffering=0) as file:  # noqa: PTH123 (pathlib costs more than the read)
            return file.read()
    except (FileNotFoundError, NotADirectoryError):
        return None


def _replace(out: Path, path: str, content: bytes) -> None:
    with open(f"{out}/{_TEMPORARY}", "wb") as file:  # noqa: PTH123
        file.write(content)
    os.replace(file.name, f"{out}/{path}")  # noqa: PTH105


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]


def _manifest(files: Mapping[str, bytes], earlier: Mapping[str, set[str]]) -> bytes:
    entries = {(path, _digest(content)) for path, content in files.items()}
    entries |= {(path, digest) for path, digests in earlier.items() for digest in digests}
    return (_HEADER + "".join(f"{digest} {path}\n" for path, digest in sorted(entries))).encode()
