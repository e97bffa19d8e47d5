import pytest

from tests.runs.shop import SHOP


class Deployed:
    """A built project, its copy in the stand-in, and `gen` aimed at that."""

    def __init__(self, workdir, stand_in):
        self.workdir, self.stand_in = workdir, stand_in

    def deploy(self, files=SHOP, target="dev"):
        self.workdir.write(files).ok("build")
        self.ids = self.stand_in.deploy(self.workdir.path / "bundle_out", target)
        return self

    def gen(self, *arguments, code=0):
        result = self.workdir.gen(*arguments, *(() if "--target" in arguments else ("--target", "dev")))
        assert result.code == code, result.out + result.err
        return result

    def refused(self, *arguments):
        [line] = self.gen(*arguments, code=2).err.splitlines()
        return line

    def fail(self, load, *arguments):
        """The id of a run in which this load fails. It will not fail again."""
        self.stand_in.failing = {load}
        run_id = self.gen("run", "--json", *arguments, code=1).json()["run_id"]
        self.stand_in.failing = set()
        self.stand_in.executed.clear()
        return run_id

    def runs_of(self, key):
        return [run for run in self.stand_in.runs.values() if run["job_id"] == self.ids[key]]

    def executed(self):
        return sorted(load for load, _ in self.stand_in.executed)

    def values(self, name):
        """What the tasks were given for a parameter, in order and without repeats."""
        return list(dict.fromkeys(given[name] for _, given in self.stand_in.executed if name in given))


@pytest.fixture
def dev(workdir, stand_in):
    return Deployed(workdir, stand_in)


@pytest.fixture
def shop(dev):
    return dev.deploy()


@pytest.fixture
def ctrl_c(monkeypatch):
    """Call it with a condition: the first wait at which that holds is interrupted."""

    def arrange(condition):
        pending = [condition]

        def sleep(_):
            if pending and pending[0]():
                pending.clear()
                raise KeyboardInterrupt

        monkeypatch.setattr("time.sleep", sleep)

    return arrange
