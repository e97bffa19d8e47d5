"""What genrun raises, and how any error is put into a line."""

import re

#: Starts the note that a failed block adds to its error, so that the trace on the run's page names the stage.
FAILED_AT = "genrun: failed at stage "
#: Stands between a load's name and a warning in its output, from which a local run picks the warnings.
WARNING_MARK = ": warning: "


class RunError(Exception):
    """A load cannot go on. The message says why, and what to do."""


class ExpectationFailed(RunError):
    """Rows broke a rule whose `on_violation` is `fail`."""


def describe(error: BaseException) -> str:
    """An error's type and message, without Spark's JVM stack and query plan, but with the cause at the stack's end."""
    text = re.sub(r"^An error occurred while calling \S+\n: ", "", str(error))
    message = re.split(r"\n\s*JVM stacktrace:|\n\tat |;\n'?[A-Z]\w+ ", text)[0].strip()
    for cause in re.findall(r"^Caused by: (?:\w+\.)*(\w+: (.+))", text, re.MULTILINE)[-1:]:
        if cause[1] not in message:
            message = f"{cause[0]}\n{message}"
    return f"{type(error).__name__}: {message[:4000]}".removesuffix(": ")


def headline(error: BaseException) -> str:
    return describe(error).splitlines()[0]
