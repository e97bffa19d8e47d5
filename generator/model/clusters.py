"""What a cluster's fields say about where it can read, and about what it can run."""

import re
from collections.abc import Mapping
from typing import Any

#: Access modes. The API has two names for each of the first two, and only these three reach Unity Catalog.
DEDICATED = ("SINGLE_USER", "DATA_SECURITY_MODE_DEDICATED")
STANDARD = ("USER_ISOLATION", "DATA_SECURITY_MODE_STANDARD")
AUTOMATIC = ("DATA_SECURITY_MODE_AUTO",)
ACCESS_MODE = "data_security_mode"


def with_access_mode(cluster: Mapping[str, Any]) -> dict[str, Any]:
    """A cluster that states no mode gets its workspace's default, which may be one without Unity Catalog."""
    if cluster.get(ACCESS_MODE) or cluster.get("policy_id"):
        return dict(cluster)
    return {**cluster, ACCESS_MODE: DEDICATED[0]}


def runtime_of(spark_version: str) -> tuple[int, int] | None:
    """The version of Databricks Runtime, if the text tells it.

    >>> [runtime_of(text) for text in ("12.2.x-cpu-ml-scala2.12", "18.x-scala2.13", "auto:latest-lts")]
    [(12, 2), (18, 0), None]
    """
    match = re.match(r"(?a)(\d{1,3})\.(?:(\d{1,3})|x)", spark_version)
    if not match:
        return None
    return int(match[1]), int(match[2] or 0)
