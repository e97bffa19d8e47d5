"""`${workspace.current_user.*}`: what the Databricks CLI makes of whoever deploys."""

import re

from generator.jobs.references import BundleReference, bundle_references

_START = "workspace.current_user."
SHORT_NAME = BundleReference(f"{_START}short_name")


def user_fields(text: str) -> list[str]:
    """The fields of the user that a text refers to."""
    return [found.name.removeprefix(_START) for found in bundle_references(text) if found.name.startswith(_START)]


def user_values(user_name: str, display_name: str | None = None) -> dict[str, str]:
    """By reference. A service principal's `user_name` is a UUID, and its short name comes from its display name.

    >>> user_values("Ada.King-Noel+dev@example.com")[SHORT_NAME.name]
    'ada_king_noel_dev'
    """
    is_service_principal = re.fullmatch(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", user_name.lower())
    name = display_name if is_service_principal and display_name else user_name
    short_name = re.sub(r"[\W_]+", "_", name.partition("@")[0].lower()).strip("_")
    return {f"{_START}userName": user_name, SHORT_NAME.name: short_name}
