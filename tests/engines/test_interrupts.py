import signal
import subprocess
import time

import pytest

from tests.conftest import GEN
from tests.local_runs import ENGINE

pytestmark = pytest.mark.on_spark

ENDLESS = {
    "python": "while True: time.sleep(0.01)",
    "statements": "while True: run.spark.sql('select 1').collect()",
    "query": "run.spark.sql('select max(hash(id)) from range(0, 1000000000000, 1, 1)').collect()",
}


def test_ctrl_c_stops_every_kind_of_work_and_the_records_still_reach_their_table(workdir, ctrl_c):
    workdir.write(
        {"project.yml": "project: shop\nloads: {later: {depends_on: [python]}}", "x/later.sql": "select 1 as id"}
    )
    for name, body in ENDLESS.items():
        workdir.write(
            {f"x/{name}.py": f"import time\ndef load(run):\n    open('{name}.began', 'w').close()\n    {body}"}
        )
    with subprocess.Popen([*GEN, "run", "--engine", ENGINE], stdout=subprocess.PIPE, text=True) as gen:
        try:
            while len(list(workdir.path.glob("*.began"))) < len(ENDLESS) and gen.poll() is None:
                time.sleep(0.05)
            time.sleep(0.5)
            gen.send_signal(signal.SIGINT)
            out = gen.communicate(timeout=120)[0]
        finally:
            gen.kill()
    assert gen.returncode == 130 and out.endswith(": 4 canceled\n"), out
    records = workdir.ok("runs", "--json", "--engine", ENGINE).json()
    assert {record["load"]: record["status"] for record in records} == dict.fromkeys(ENDLESS, "error")
