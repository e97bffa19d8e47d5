"""Reads existing jobs: a bundle's YAML with the bundle around it, or the Jobs API's JSON."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from generator.diagnostics.codes import Code
from generator.diagnostics.problems import BadMetadata, KeyPath, Place, Problem, listed
from generator.importers.proposal import Notes
from generator.model.inherited import merged
from generator.model.limits import MAX_YAML_DEPTH
from generator.reader.document import Document, Unreadable, read_text
from generator.reader.yaml_text import parse_yaml

if TYPE_CHECKING:
    from databricks.sdk import WorkspaceClient

_ROOT_FILES = ("databricks.yml", "databricks.yaml")
#: What a job of API 2.0 says of its only task.
_OF_THE_TASK = re.compile(r".*_task|new_cluster|existing_cluster_id|libraries|max_retries|min_retry_.*|retry_on_.*")


@dataclass(frozen=True)
class Job:
    key: str
    #: In the Jobs API's fields, with every scalar as text.
    settings: dict[str, Any]
    home: Place
    places: Mapping[KeyPath, Place] = field(default_factory=dict)
    #: As an export states it beside the settings.
    runs_as: str | None = None

    def place(self, *path: str | int) -> Place:
        around = (self.places.get(path[:length]) for length in range(len(path), 0, -1))
        return next(filter(None, around), self.home)


@dataclass(frozen=True)
class Source:
    jobs: list[Job]
    #: What relative paths count from; None for a job that no bundle holds.
    folder: Path | None = None
    #: The bundle's folder, if its `databricks.yml` was found.
    root: Path | None = None
    #: The bundle's other settings, from all its files.
    bundle: dict[str, Any] = field(default_factory=dict)


def read_source(file: Path, notes: Notes) -> Source:
    document = _document(file)
    if not (jobs := section(document.data, "resources", "jobs")):
        return Source(_exported_jobs(document, file.as_posix()))
    found = [_job(key, document, ("resources", "jobs", key), file.as_posix()) for key in jobs]
    for kind in section(document.data, "resources"):
        if kind != "jobs" and (others := section(document.data, "resources", kind)):
            notes.left_out.append(f"the {kind} {listed(others)}, which are not jobs; `_resources/` can hold them")
    if re.search(r"(?m)^\s*# (?!yaml-language-server)", read_text(file)):
        notes.left_out.append(f"the comments of {file.name}")
    folder = file.resolve().parent
    roots = (parent / name for parent in (folder, *folder.parents) for name in _ROOT_FILES)
    if root := next((root for root in roots if root.is_file()), None):
        bundle = _document(root).data
        patterns = bundle["include"] if isinstance(bundle.get("include"), list) else []
        included = sorted({part.resolve() for pattern in patterns for part in matches(root.parent, str(pattern))})
        if file.resolve() in (root, *included):
            for part in included:
                bundle = merged(bundle, _document(part).data)
            return Source(found, folder, root.parent, bundle)
    return Source(found, folder, None, document.data)


def live_source(client: "WorkspaceClient", job_id: int) -> Source:
    """The SDK gathers all pages of a large job."""
    export = json.dumps(client.jobs.get(job_id).as_dict() | {"has_more": False, "next_page_token": None})
    return Source(_exported_jobs(_from_json(export, f"job {job_id}"), f"job {job_id}"))


def _exported_jobs(document: Document, path: str) -> list[Job]:
    """From an answer of `jobs get` or `jobs list`, or the body of `jobs create` or `jobs reset`."""
    listing = document.data.get("jobs")
    starts: list[KeyPath] = [("jobs", index) for index in range(len(listing))] if isinstance(listing, list) else [()]
    jobs = []
    for start in starts:
        export = section(document.data, *start)
        if export.get("has_more") == "true" or export.get("next_page_token"):
            message = "this is only the first page of the job's tasks; import the live job, by its id"
            raise BadMetadata([Problem(document.places.get(start, Place(path)), Code.NOT_IMPORTABLE, message)])
        where = (*start, *[key for key in ("settings", "new_settings") if key in export][:1])
        settings = section(document.data, *where)
        if "tasks" in settings or any(key.endswith("_task") for key in settings):
            name = str(settings.get("name") or "")
            job = _job(
                name if re.search("[A-Za-z]", name) else f"job {export.get('job_id', '')}", document, where, path
            )
            # A bundle turns the queue on unasked, and an export mentions it only if it was ever set.
            job.settings.setdefault("queue", {"enabled": str("job_id" not in export)})
            jobs.append(replace(job, runs_as=export.get("run_as_user_name")))
    if not jobs or len(jobs) < len(starts):
        expected = "a bundle file with `resources.jobs`, or the JSON of `databricks jobs get`"
        raise BadMetadata([Problem(Place(path), Code.NOT_IMPORTABLE, f"found no job with tasks here; give {expected}")])
    return jobs


def _job(key: str, document: Document, start: KeyPath, path: str) -> Job:
    settings = dict(section(document.data, *start))
    if "tasks" not in settings and any(name.endswith("_task") for name in settings):
        task = {name: settings.pop(name) for name in list(settings) if _OF_THE_TASK.fullmatch(name)}
        settings["tasks"] = [{"task_key": "main", **task}]
    places = {where[len(start) :]: place for where, place in document.places.items() if where[: len(start)] == start}
    return Job(key, settings, document.places.get(start, Place(path)), places)


def _document(file: Path) -> Document:
    def refuse(place: Place, code: Code, message: str) -> None:
        raise Unreadable(message, place.line, code)

    try:
        text = read_text(file)
        if text.lstrip().startswith(("{", "[")):
            return _from_json(text, file.as_posix())
        documents = [document for document in parse_yaml(text, file.as_posix(), refuse) if document.data]
        if len(documents) > 1:
            raise Unreadable("a bundle file holds one YAML document", min(documents[1].places.values()).line)
        return documents[0] if documents else Document({}, {})
    except Unreadable as fault:
        raise BadMetadata([Problem(Place(file.as_posix(), fault.line), Code.NOT_IMPORTABLE, str(fault))]) from None


def _from_json(text: str, path: str) -> Document:
    def as_text(value: Any, depth: int) -> Any:
        if depth > MAX_YAML_DEPTH:
            raise RecursionError
        if isinstance(value, dict):
            return {as_text(key, depth): as_text(item, depth + 1) for key, item in value.items()}
        if isinstance(value, list):
            return [as_text(item, depth + 1) for item in value]
        return json.dumps(value) if isinstance(value, bool) else value and value.encode().decode()

    if text.lstrip().startswith("["):
        text = f'{{"jobs": {text}}}'
    try:
        data = as_text(json.loads(text, parse_int=str, parse_float=str, parse_constant=str), 0)
    except json.JSONDecodeError as error:
        raise Unreadable(f"this is not valid JSON: {error.msg}", error.lineno) from None
    except RecursionError:
        raise Unreadable(f"the JSON is nested more than {MAX_YAML_DEPTH} deep") from None
    except UnicodeEncodeError:
        raise Unreadable("a `\\u` escape in the JSON is only half of a character") from None
    with suppress(Unreadable):  # Nearly all JSON is YAML too, and that parser knows the lines.
        return Document(data, next(parse_yaml(text, path, lambda *_: None)).places)
    return Document(data, {})


def section(data: Any, *path: str | int) -> dict[str, Any]:
    """The mapping at `path`; an empty one if there is none."""
    for step in path:
        data = data[step] if isinstance(step, int) else data.get(step) if isinstance(data, dict) else None
    return data if isinstance(data, dict) else {}


def matches(folder: Path, pattern: str) -> list[Path]:
    """The files that a path, perhaps with wildcards, names."""
    with suppress(ValueError, NotImplementedError, OSError, IndexError):  # pathlib's answers to a malformed one
        if (folder / pattern).is_file():
            return [folder / pattern]
        return sorted(file for file in folder.glob(pattern) if file.is_file())
    return []
