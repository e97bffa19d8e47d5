"""`gen validate`."""

from generator.cli import options
from generator.cli.build import compared, compiled, size
from generator.diagnostics.problems import BadMetadata


def validate(metadata: options.Metadata = options.METADATA, out: options.Out = options.OUT) -> None:
    """Run every check of a build, and check each job of each target against the SDK's types. Writes nothing."""
    from generator.bundle.sdk_check import sdk_problems

    compilation = compiled(metadata, out)
    compared(compilation, out)
    if problems := sdk_problems(compilation.warehouse, compilation.files, compilation.report):
        raise BadMetadata(problems)
    print(f"Valid: {size(compilation)}, for the targets {', '.join(compilation.warehouse.project.targets)}.")
