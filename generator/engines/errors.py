"""What a local run refuses, and where the user can run it instead."""


class LocalError(Exception):
    """A statement that the local warehouse refuses, most often because the engine would get it wrong in silence."""


def needs_spark(what: str) -> LocalError:
    """For what Sail lacks and Apache Spark has."""
    return LocalError(f"Sail cannot run {what}; use --engine spark")


def needs_databricks(what: str) -> LocalError:
    """For what neither engine has."""
    return LocalError(f"only Databricks runs {what}; try it in a workspace, with `gen run --target`")
