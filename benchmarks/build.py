"""What a cold build costs, beside lakehouse-plumber on the same warehouse, and how that grows with the loads.

python -m venv .venv-lhp && .venv-lhp/bin/pip install lakehouse-plumber==0.9.3
python -m benchmarks.build --lhp .venv-lhp/bin/lhp
"""

import argparse
import compileall
import os
import random
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import generator

BATCHES = 6
LAYERS_A_BATCH = 4
NO_TELEMETRY = {"LHP_TELEMETRY": "off", "DO_NOT_TRACK": "1"}
FLOWGROUP = """\
pipeline: {batch}
flowgroup: {name}
actions:
  - name: write_{name}
    type: write
    write_target:
      type: materialized_view
      catalog: shop
      schema: {batch}
      table: {name}
      sql: "{sql}"
"""


class Load(NamedTuple):
    name: str
    batch: str
    reads: list["Load"]

    def sql(self, catalog: str = "") -> str:
        if not self.reads:
            return "select 1 as id, 2 as amount"
        first, *others = (f"{catalog}{load.batch}.{load.name}" for load in self.reads)
        joins = "".join(f" join {table} t{index} on t{index}.id = t.id" for index, table in enumerate(others))
        return f"select t.id, sum(t.amount) as amount from {first} t{joins} group by t.id"


class Cost(NamedTuple):
    cpu: float
    mebibytes: float


def warehouse(size: int) -> list[Load]:
    """Equal layers, in which each load reads one to three loads of the layer before."""
    chance, layers = random.Random(1), BATCHES * LAYERS_A_BATCH
    loads: list[Load] = []
    before: list[Load] = []
    for layer in range(layers):
        before = [
            Load(
                f"load_{n}",
                f"batch{layer // LAYERS_A_BATCH}",
                chance.sample(before, min(len(before), chance.randint(1, 3))),
            )
            for n in range(layer * size // layers, (layer + 1) * size // layers)
        ]
        loads += before
    return loads


def lay_out(folder: Path, files: dict[str, str]) -> None:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")


def cost(scratch: Path, files: dict[str, str], commands: list[list[str]], output: str, expected: int) -> Cost:
    """CPU seconds, those of worker processes included, and the peak memory of the commands in a new folder."""
    folder = Path(tempfile.mkdtemp(dir=scratch))
    lay_out(folder, files)
    os.sync()
    cpu = peak = 0.0
    for command in commands:
        with tempfile.TemporaryFile() as log:
            process = subprocess.Popen(command, cwd=folder, env=os.environ | NO_TELEMETRY, stdout=log, stderr=log)
            _, process.returncode, usage = os.wait4(process.pid, 0)
            if process.returncode:
                log.seek(0)
                sys.exit(f"{command} failed:\n{log.read().decode()[-2000:]}")
        cpu, peak = cpu + usage.ru_utime + usage.ru_stime, max(peak, usage.ru_maxrss / 1024)
    if (written := len(list(folder.glob(output)))) != expected:
        sys.exit(f"{commands[0]} wrote {written} files for {expected} loads")
    return Cost(cpu, peak)


def gen_cost(scratch: Path, loads: list[Load]) -> Cost:
    files = {f"metadata/{load.batch}/{load.name}.sql": load.sql() for load in loads}
    gen = str(Path(sys.executable).with_name("gen"))
    files["metadata/project.yml"] = "project: shop"
    return cost(scratch, files, [[gen, "build"]], "bundle_out/notebooks/*/*.py", len(loads))


def lhp_cost(scratch: Path, loads: list[Load], lhp: str) -> Cost:
    files = {
        f"pipelines/{load.batch}/{load.name}.yaml": FLOWGROUP.format(
            name=load.name, batch=load.batch, sql=load.sql("shop.")
        )
        for load in loads
    }
    files |= {"lhp.yaml": 'name: shop\nversion: "1.0"\n', "substitutions/dev.yaml": "dev:\n  catalog: shop\n"}
    commands = [[lhp, "generate", "--env", "dev", "--no-bundle"], [lhp, "dag", "--format", "job"]]
    return cost(scratch, files, commands, "generated/dev/*/load_*.py", len(loads))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lhp", type=Path, help="lakehouse-plumber's command; without it, only gen is measured")
    parser.add_argument("--loads", type=int, default=3000)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    # pip compiled lakehouse-plumber when it installed it, and does not compile an editable install.
    compileall.compile_dir(Path(generator.__file__).parent, quiet=1)
    small, large = warehouse(arguments.loads), warehouse(arguments.loads * 10)
    runs: dict[str, list[Cost]] = {}
    # Nothing is removed until the end: the file system would charge the next command for it.
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        for _ in range(arguments.rounds):
            runs.setdefault("gen", []).append(gen_cost(scratch, small))
            runs.setdefault("gen, 10 x the loads", []).append(gen_cost(scratch, large))
            if arguments.lhp:
                runs.setdefault("lhp", []).append(lhp_cost(scratch, small, str(arguments.lhp.absolute())))
    cpu = {name: statistics.median(run.cpu for run in costs) for name, costs in runs.items()}
    print(f"{len(small)} loads, median of {arguments.rounds} rounds")
    for name, costs in runs.items():
        peak = max(run.mebibytes for run in costs)
        spread = f"({min(costs).cpu:.2f} to {max(costs).cpu:.2f})"
        print(f"{name:20} {cpu[name]:6.2f} CPU s {spread:18} {peak:5.0f} MiB  {cpu[name] / cpu['gen']:5.1f} x gen")


if __name__ == "__main__":
    main()
