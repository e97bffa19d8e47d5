"""Flags that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

METADATA = Path("metadata")
OUT = Path("bundle_out")
WAREHOUSE = Path(".warehouse")

Metadata = Annotated[Path, typer.Option("--metadata", metavar="DIR", help="The metadata folder.")]
Out = Annotated[Path, typer.Option("--out", metavar="DIR", help="The bundle folder.")]
Warehouse = Annotated[Path, typer.Option("--warehouse", metavar="DIR", help="The local warehouse folder.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else, on standard output.")]
