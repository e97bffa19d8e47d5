"""The compute that a load, a batch or the defaults name must exist."""

from generator.diagnostics.codes import Code
from generator.diagnostics.report import Report
from generator.reader.metadata import Variant


def check_compute_names(variant: Variant, report: Report) -> None:
    known = variant.project.compute
    for path, level in variant.levels():
        if level.compute and level.compute not in known:
            report.unknown(Code.UNKNOWN_COMPUTE, "compute", level.compute, known, report.place(*path, "compute"))
