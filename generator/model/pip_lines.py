"""Which of a serverless environment's lines the Databricks CLI passes on to pip.

It takes every line that it does not recognise for a local file, and then fails to find that file.
"""

import re

_VERSION = r"(\d+!)?\d+(\.\d+)*([._-]?(a|b|rc)\d+)?([._-]?post\d+)?([._-]?dev\d+)?(\+[^\W_]+([._-][^\W_]+)*)?"
_BOUND = rf"([=!<>~]=|[<>]) ?{_VERSION}"
_PACKAGE = r"[\w-]+ ?(\[[\w, -]*\])?"
_RECOGNISED = (
    rf"{_PACKAGE} ?({_BOUND}(,{_BOUND})*)?",
    rf"{_PACKAGE} @ (?!file:)[a-z+]+://\S+",
    r"(/|[a-z][a-z0-9+]*://).*",  # An absolute path, or an address.
    r"(.* )?--?[A-Za-z][A-Za-z-]*([ =].*)?",  # It has one of pip's options.
)


def passes_the_cli(line: str) -> bool:
    """
    >>> [passes_the_cli(line) for line in ("requests>=2.31,<3", "requests>=2.31, <3", "ruamel.yaml", "pandas==2.*")]
    [True, False, False, False]
    """
    return any(re.fullmatch(pattern, line, re.ASCII) for pattern in _RECOGNISED)
