"""The metadata as it was at a git revision. This only reads the repository, and never uses the network."""

import os
import subprocess
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

from generator.compiler import Compilation, compile_bundle
from generator.diagnostics.problems import BadMetadata, Refusal

_LINKS_DEEP = 8


def compile_at(ref: str, metadata: Path) -> Compilation | None:
    """`ref` is a revision or, failing that, a folder. None for a revision that has no metadata yet."""
    found = _git(metadata, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")
    if not found:
        if Path(ref).is_dir():
            return compile_bundle(Path(ref))
        if _git(metadata, "rev-parse", "--git-dir") is None:
            raise Refusal(
                f"`{ref}` is no folder, and git finds no repository at {metadata}; name a folder to compare with"
            )
        raise Refusal(f"`{ref}` is neither a folder nor a commit of this repository; commit or fetch it first")
    tree = f"{found.decode().strip()}:{os.fsdecode(_read(metadata, 'rev-parse', '--show-prefix'))[:-1]}"
    if _git(metadata, "rev-parse", "--verify", "--quiet", tree) is None:
        return None
    with TemporaryDirectory() as name:
        # A checkout would run the repository's filters, and `git archive` drops what is marked `export-ignore`.
        _export(metadata, tree, tree, Path(name), _LINKS_DEEP)
        try:
            return compile_bundle(Path(name))
        except BadMetadata as fault:
            problems = str(fault).replace(Path(name).as_posix(), f"{ref}:{metadata.as_posix()}")
            raise Refusal(
                f"{problems}\nThe metadata at {ref} does not build, so there is nothing to compare."
            ) from None


def _export(metadata: Path, tree: str, prefix: str, into: Path, links_left: int) -> None:
    listing = _read(metadata, "ls-tree", "--full-tree", "-r", "-z", "--name-only", tree)
    # Hidden files are no part of the metadata. Leaving them out also keeps `..` out.
    names = [name for name in os.fsdecode(listing).split("\0") if name and "/." not in f"/{name}" and "\n" not in name]
    request = os.fsencode("".join(f"{prefix}{name}\n" for name in names))
    answers = BytesIO(_read(metadata, "cat-file", "--batch", "--follow-symlinks", request=request))
    into.mkdir(parents=True, exist_ok=True)
    for name in names:
        *what, size = answers.readline().split()
        content = answers.read(int(size) + 1)[:-1] if size.isdigit() else b""
        if what[1:] == [b"blob"]:
            (into / name).parent.mkdir(parents=True, exist_ok=True)
            (into / name).write_bytes(content)
        elif what[1:] == [b"tree"] and links_left:
            _export(metadata, what[0].decode(), f"{prefix}{name}/", into / name, links_left - 1)
        else:
            raise Refusal(
                f"{metadata / name}: this revision's copy is not in the repository (a submodule, a link that leaves "
                "it, or a partial clone); check the revision out elsewhere, and compare with that folder"
            )


def _read(metadata: Path, *arguments: str, request: bytes = b"") -> bytes:
    if (output := _git(metadata, *arguments, request=request)) is None:
        raise Refusal(f"{metadata}: git cannot read this revision's files; fetch it in full")
    return output


def _git(metadata: Path, *arguments: str, request: bytes = b"") -> bytes | None:
    """What git prints, or None when it fails or is not installed."""
    environment = os.environ | {"GIT_NO_LAZY_FETCH": "1"}
    try:
        done = subprocess.run(["git", *arguments], cwd=metadata, input=request, capture_output=True, env=environment)
    except FileNotFoundError:
        return None
    return done.stdout if done.returncode == 0 else None
