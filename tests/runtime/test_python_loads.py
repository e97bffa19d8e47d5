import subprocess
import sys

LOAD = """
    import pathlib
    from pyspark import cloudpickle

    def double(number):
        return 2 * number

    def load(run):
        pathlib.Path("udf.pickle").write_bytes(cloudpickle.dumps(double))
"""


def test_a_loads_function_reaches_a_worker_that_cannot_import_its_file(block, workdir):
    workdir.write({"genloads/marts/score.py": LOAD}, under="lib")
    with block(job={"gen_lib": str(workdir.path / "lib")}) as run:
        run.call("marts/score")
    worker = "import pickle; print(pickle.load(open('udf.pickle', 'rb'))(21))"
    assert subprocess.run([sys.executable, "-c", worker], capture_output=True, text=True).stdout == "42\n"
