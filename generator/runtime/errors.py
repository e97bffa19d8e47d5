"""What genrun raises, and how any error is put into a line."""

import re


class RunError(Exception):
    """A load cannot go on. The message says why, and what to do."""


class ExpectationFailed(RunError):
    """Rows broke a rule whose `on_violation` is `fail`."""


def describe(error: BaseException) -> str:
    """An error's type and message, without the JVM stack and the query plan that Spark appends."""
    message = re.split(r"\n\s*JVM stacktrace:|\n\tat |;\n'?[A-Z]\w+ ", str(error))[0].strip()
    return f"{type(error).__name__}: {message[:4000]}".removesuffix(": ")


def headline(error: BaseException) -> str:
    return describe(error).splitlines()[0]
