"""`gen build`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TextIO

import typer

from generator.cli import options
from generator.diagnostics.problems import BadMetadata, Refusal

if TYPE_CHECKING:
    from generator.bundle.writer import Changes
    from generator.compiler import Compilation


def build(
    metadata: options.Metadata = options.METADATA,
    out: options.Out = options.OUT,
    check: Annotated[
        bool, typer.Option("--check", help="Write nothing; exit 1 if the bundle is stale or hand-edited.")
    ] = False,
) -> None:
    """Write the bundle."""
    from generator.bundle.writer import MANIFEST

    if not check:
        build_bundle(metadata, out, summary=sys.stdout)
        return
    states = compared(compiled(metadata, out), out).states
    for path in sorted(states.keys() - {MANIFEST}) or states:
        print(f"{(out / path).as_posix()}:1: {states[path]}", file=sys.stderr)
    print(f"{out.as_posix()} {'differs from the metadata; run `gen build`' if states else 'is up to date'}.")
    raise typer.Exit(1 if states else 0)


def compiled(metadata: Path, out: Path | None = None) -> "Compilation":
    """Compiles, and prints the warnings."""
    from generator.compiler import compile_bundle

    if out and out.resolve().is_relative_to(metadata.resolve()):
        raise Refusal(f"--out {out} is inside the metadata folder, where its files would be read as loads")
    compilation = compile_bundle(metadata)
    for warning in compilation.warnings:
        print(warning, file=sys.stderr)
    return compilation


def compared(compilation: "Compilation", out: Path) -> "Changes":
    """Refuses where a file of someone else's is in the way."""
    from generator.bundle.next_deploy import clashes
    from generator.bundle.writer import compare

    changes = compare(compilation.files, out)
    if problems := clashes(compilation.files, changes, out, list(compilation.warehouse.project.targets)):
        raise BadMetadata(problems)
    return changes


def build_bundle(metadata: Path, out: Path, summary: TextIO | None = None) -> "Compilation":
    """Compiles and writes. The summary goes to standard error unless another stream is given."""
    from generator.bundle.next_deploy import deleted_jobs, former_name
    from generator.bundle.writer import MANIFEST, write

    compilation = compiled(metadata, out)
    warehouse, files = compilation.warehouse, compilation.files
    changes = compared(compilation, out)
    # Said before writing: after a killed build, the next one would no longer see these jobs.
    for key, targets in deleted_jobs(files, changes, list(warehouse.project.targets)).items():
        print(
            f"warning: the next deploy will delete the job `{key}` and its run history ({', '.join(targets)})",
            file=sys.stderr,
        )
    if name := former_name(files, changes):
        print(
            f"warning: the next deploy makes new jobs, and leaves those of `{name}` running; destroy that bundle first",
            file=sys.stderr,
        )
    for path in (path for path, state in changes.states.items() if state == "hand-edited"):
        print(f"{(out / path).as_posix()}:1: warning: overwriting edits made by hand", file=sys.stderr)
    for path in changes.abandoned:
        print(
            f"{(out / path).as_posix()}:1: warning: no longer generated, but kept because it was edited",
            file=sys.stderr,
        )
    write(files, changes, out)
    touched = changes.states.keys() - {MANIFEST}
    done = f"{len(touched & files.keys())} written, {len(touched - files.keys())} removed" if touched else "no change"
    print(f"Built {out.as_posix()}: {size(compilation)}; files: {done}.", file=summary or sys.stderr)
    return compilation


def size(compilation: "Compilation") -> str:
    loads, batches = len(compilation.warehouse.loads), len(compilation.warehouse.batches)
    return f"{loads} load{'s' * (loads != 1)} in {batches} batch{'es' * (batches != 1)}"
