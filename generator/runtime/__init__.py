"""genrun: runs a notebook's work as one recorded run. Needs Python 3.10 and pyspark, and nothing else."""

from .block import notebook
from .errors import ExpectationFailed, RunError
from .run import Run

__all__ = ["ExpectationFailed", "Run", "RunError", "notebook"]
