"""Signing in to a workspace, and putting whatever goes wrong there into one line."""

import configparser
import logging
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from databricks.sdk import WorkspaceClient
from databricks.sdk.config import Config
from databricks.sdk.errors import PermissionDenied, Unauthenticated
from databricks.sdk.errors.base import DatabricksError
from requests import RequestException
from requests.adapters import HTTPAdapter
from urllib3 import Retry

from generator.diagnostics.problems import Refusal

#: Seconds to keep trying a request. A mistyped host should fail soon; a night's run should outlast an outage.
_AT_SIGN_IN, _AFTERWARDS = 5, 300
_HOW_TO_SIGN_IN = "run `databricks auth login`, name a --profile, or set DATABRICKS_HOST and DATABRICKS_TOKEN"


class LostContact(Refusal):
    """The workspace stopped answering, so a request may or may not have taken effect."""


@contextmanager
def signed_in(host: str | None = None, profile: str | None = None) -> Iterator[WorkspaceClient]:
    """A client by the SDK's standard sign-in. An error of the SDK inside the block becomes a `Refusal`."""
    logging.getLogger("databricks.sdk").setLevel(logging.ERROR)  # Its warnings repeat the error that follows.
    # The SDK retries 429, 503 and lost connections itself. Each of our requests is safe to send twice.
    retry = Retry(
        5,
        connect=0,
        status_forcelist=(500, 502, 504),
        allowed_methods=None,
        backoff_factor=1,
        raise_on_status=False,
        respect_retry_after_header=False,
    )
    try:
        config = Config(
            host=host,
            profile=_profile_for(host, profile) if host else profile,
            retry_timeout_seconds=_AT_SIGN_IN,
            http_adapter=HTTPAdapter(max_retries=retry),
        )
    except (ValueError, configparser.Error) as error:
        raise Refusal(f"cannot sign in to Databricks ({reason(error)}); {_HOW_TO_SIGN_IN}") from None
    with one_line(config.host):
        try:
            WorkspaceClient(config=config).current_user.me()
        except (Unauthenticated, PermissionDenied, ValueError) as error:
            raise Refusal(f"cannot sign in to {config.host} ({reason(error)}); {_HOW_TO_SIGN_IN}") from None
        config.retry_timeout_seconds = _AFTERWARDS
        yield WorkspaceClient(config=config)


@contextmanager
def one_line(host: str) -> Iterator[None]:
    try:
        yield
    except Unauthenticated as error:
        raise LostContact(f"{host} no longer takes the credentials ({reason(error)}); sign in again") from None
    except PermissionDenied as error:
        raise Refusal(f"no permission on {host}: {reason(error)}") from None
    except (DatabricksError, RequestException, TimeoutError) as error:
        # When the SDK has tried for long enough, it raises a timeout from the last error.
        cause: BaseException = error
        if isinstance(error, TimeoutError) and error.__cause__:
            cause = error.__cause__
        what = "answered with an error" if isinstance(cause, DatabricksError) else "cannot be reached"
        raise LostContact(f"{host} {what}: {reason(cause)}") from None


def reason(error: BaseException) -> str:
    """The SDK's message, without the settings and the request log that it appends."""
    while isinstance(error, RequestException) and error.__context__:
        error = error.__context__
    message = re.split(r"\. Config: |, please check http|\. This is likely a bug|\n", str(error).strip())[0]
    return message.removeprefix("default auth: ").rstrip(".")[:300] or type(error).__name__


def _profile_for(host: str, named: str | None) -> str | None:
    """Given a host, the SDK reads no profile unasked, and would send it any other workspace's token."""
    profiles = configparser.ConfigParser(default_section="", interpolation=None)
    profiles.read(Path(os.environ.get("DATABRICKS_CONFIG_FILE") or "~/.databrickscfg").expanduser(), "utf-8-sig")
    hosts = {name: profiles[name]["host"] for name in profiles.sections() if "host" in profiles[name]}
    named = named or os.environ.get("DATABRICKS_CONFIG_PROFILE")
    stated = {f"the profile `{named}`": hosts.get(named or ""), "DATABRICKS_HOST": os.environ.get("DATABRICKS_HOST")}
    for source, other in stated.items():
        if other and _address(other) != _address(host):
            raise Refusal(f"the target is on {host}, but {source} names {other}")
    if named or os.environ.get("DATABRICKS_HOST"):
        return named
    for name, other in hosts.items():
        if _address(other) == _address(host):
            return name
    return None


def _address(host: str) -> str:
    return re.split(r"[/?]", host.strip().lower().rpartition("://")[2])[0]
