"""A plan into files in memory."""

from typing import Any

from generator.analyze.extras import RUNTIME
from generator.analyze.warehouse import Warehouse
from generator.bundle.compute import install_scripts
from generator.bundle.emitter import to_yaml
from generator.bundle.jobs import Job, TargetJobs
from generator.bundle.notebooks import notebook_files
from generator.bundle.overrides import split
from generator.bundle.root import RESOURCES, ROOT_FILE, root_file
from generator.bundle.writer import MANIFEST
from generator.model.files import LIB
from generator.plan.schedule import Plan
from generator.templating import BANNER

_COMMENT = f"{BANNER}. The next build overwrites any edit."
_GIT_ATTRIBUTES = f"""\
# {_COMMENT}
* text=auto eol=lf
{MANIFEST} linguist-generated
{LIB}/{RUNTIME}/** linguist-generated
"""


def render(warehouse: Warehouse, plan: Plan) -> dict[str, bytes]:
    """By path in the bundle, with forward slashes."""
    metadata = warehouse.metadata
    texts = {".gitattributes": _GIT_ATTRIBUTES}
    jobs = _jobs_by_target(warehouse, plan)
    for name in {name for files in jobs.values() for name in files}:
        data = _resource_file({target: files.get(name, {}) for target, files in jobs.items()})
        texts[f"{RESOURCES}/{name}.yml"] = to_yaml(data, _COMMENT, spaced=3)
    for project in (warehouse.project, *(variant.project for variant in metadata.variants.values())):
        texts |= install_scripts(project.compute, metadata.templates)
    files = metadata.files.shipped | notebook_files(warehouse)
    texts[ROOT_FILE] = to_yaml(root_file(warehouse, [*files, *texts]), _COMMENT)
    return dict(sorted((files | {path: text.encode() for path, text in texts.items()}).items()))


def _jobs_by_target(warehouse: Warehouse, plan: Plan) -> dict[str, dict[str, dict[str, Job]]]:
    """Targets that override nothing and have the same jobs are rendered once."""
    rendered: dict[Any, dict[str, dict[str, Job]]] = {}
    jobs = {}
    for target, variant in warehouse.metadata.variants.items():
        same = (id(variant), warehouse.batches_in(target), *warehouse.workflows_in(target))
        if same not in rendered:
            rendered[same] = TargetJobs(warehouse, plan, target).by_file()
        jobs[target] = rendered[same]
    return jobs


def _resource_file(jobs: dict[str, dict[str, Job]]) -> dict[str, Any]:
    shared, added = split(jobs)
    targets = {target: {"resources": {"jobs": own}} for target, own in added.items() if own}
    return ({"resources": {"jobs": shared}} if shared else {}) | ({"targets": targets} if targets else {})
