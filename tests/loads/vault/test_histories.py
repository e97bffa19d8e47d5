"""Seeded histories of all that can befall two sources' deliveries, against a plain model.

GEN_TEST_SEEDS=100-120 tries other seeds.
"""

import os
import random
from collections import Counter
from hashlib import sha256

import pytest

from tests.loads.vault import history_model as model
from tests.loads.vault.warehouses import define, dying, errors, short
from tests.local_runs import ENGINE

LOADS = """
    crm:
      stage:
        csv: {path: "in/{dt}/crm.csv", optional: true}
        bad_rows: quarantine
        key: [id]
        columns: {id: int, club: string, city: string, age: int%(mail)s}
    web:
      stage:
        csv: {path: "in/{dt}/web.csv", optional: true}
        delivery: increment
        sequence: seq
        sequence_scope: source
        columns: {id: int, seq: int, score: int}
    hub_p: {hub: {key: [id], sources: [crm, web]}}
    hub_club: {hub: {key: [club], sources: [crm]}}
    details: {satellite: {parent: hub_p, source: crm}}
    members: {satellite: {parent: hub_club, source: crm, multi_active: [id], columns: [city]}}
    scores: {satellite: {parent: hub_p, source: web}}
    %(deletes)s
"""
KEYS = range(60)
KEY_OF = {sha256(str(key).encode()).hexdigest(): key for key in KEYS}
FOLLOWERS = {"crm": ["hub_p", "details", "members", "gone"], "web": ["hub_p", "scores"]}


class History:
    """Each event changes the warehouse, and notes what the stages have been given."""

    def __init__(self, seed, workdir, local):
        self.chance, self.workdir, self.local = random.Random(seed), workdir, local
        self.staged = {"crm": {}, "web": {}}
        self.purged = set()
        self.has_mail, self.has_deletes = False, False
        self.today = 10
        self.define()

    def define(self):
        mail, deletes = ", mail: string" * self.has_mail, "gone: {deletes: {source: crm, max_shrink: 100%}}"
        define(self.workdir, LOADS % {"mail": mail, "deletes": deletes * self.has_deletes})

    # The events.

    def new_day(self):
        self.today += 2
        for source in self.staged:
            self.stage(source, self.day(self.today))
        self.catch_up()

    def missed_day(self):
        self.today += 2
        self.stage(self.any_source(), self.day(self.today))

    def late(self):
        self.stage(self.any_source(), self.day(self.chance.randrange(9, self.today, 2)))
        self.catch_up()

    def corrected(self):
        self.stage(*self.any_delivery())
        if self.chance.random() < 0.5:
            self.catch_up()

    def emptied(self):
        self.stage(*self.any_delivery(), share=0)

    def failed(self):
        source, day = self.any_delivery()
        before = self.commits()
        self.write(source, day, ["id,club,city,age,mail,seq,score", "1,1,Ulm,x,m,x,1", '2,"never closed'])
        assert self.local.fails(dt=day, only=[source]).load == source
        assert self.commits() == before

    def purge(self):
        self.catch_up()
        source, day = self.any_delivery()
        self.local.rows(f"delete from v.{source} where load_ts = timestamp'{day}'")
        self.purged.add((source, day))

    def stage_dies(self):
        source, day = self.any_delivery()
        self.deliver(source, day, self.invent(source))
        with dying(after=self.chance.randint(1, 4)):
            self.local.attempt(dt=day, only=[source])
        self.local.run(dt=day, only=[source])

    def stage_dies_on_a_new_day(self):
        """Its rows are stored, and nobody runs it again."""
        self.today += 2
        self.deliver("web", self.day(self.today), self.invent("web"))
        with dying(after=1):
            assert not self.local.attempt(dt=self.day(self.today), only=["web"]).ok

    def vault_dies(self):
        source, day = self.any_delivery()
        self.stage(source, day)
        for load in self.followers(source):
            with dying(after=self.chance.randint(0, 1)):
                self.local.attempt(dt=day, only=[load])

    def add_mail(self):
        self.has_mail = True
        self.define()
        self.stage("crm", self.chance.choice(sorted(self.staged["crm"])))

    def add_deletes(self):
        self.has_deletes = True
        self.define()
        self.restore()  # It could not take what is purged.

    # What the events are made of.

    def day(self, number):
        return f"2026-03-{number:02}"

    def any_source(self):
        return self.chance.choice(["crm", "crm", "web"])

    def any_delivery(self):
        source = self.any_source()
        return source, self.chance.choice(sorted(self.staged[source]))

    def followers(self, *sources):
        loads = {load for source in sources for load in FOLLOWERS[source]}
        return sorted(loads if self.has_deletes else loads - {"gone"})

    def invent(self, source, share=0.6):
        """With so few values and so many keys, every short history is some key's."""
        chance = self.chance
        keys = [key for key in KEYS if chance.random() < share]
        if source == "web":
            return [(key, seq, chance.randint(1, 2)) for key in keys[::2] for seq in chance.sample(range(1, 6), 2)]
        faults = [None] * 8 + chance.choice([[], ["age"], ["age"], ["id"]])
        return [model.Person(key, chance.choice("AAB"), chance.choice("mmn"), chance.choice(faults)) for key in keys]

    def deliver(self, source, day, rows):
        if source == "web":
            self.staged[source][day] = rows
            lines = ["id,seq,score", *(",".join(map(str, row)) for row in rows)]
        else:
            self.staged[source][day] = model.Snapshot(rows, self.has_mail)
            lines = ["id,club,city,age,mail"]
            for row in rows:
                key, age = f"{row.id}{'x' * (row.broken == 'id')}", f"30{'x' * (row.broken == 'age')}"
                lines.append(f"{key},{row.club},{row.city},{age},{row.mail}")
        self.purged.discard((source, day))
        self.write(source, day, lines)

    def write(self, source, day, lines):
        self.workdir.write({f"{source}.csv": "\n".join(lines) + "\n"}, f"in/{day}")

    def stage(self, source, day, share=0.6):
        self.deliver(source, day, self.invent(source, share))
        self.local.run(dt=day, only=[source])

    def restore(self):
        for source, day in sorted(self.purged):
            rows = self.staged[source][day]
            self.deliver(source, day, rows.people if source == "crm" else rows)
            self.local.run(dt=day, only=[source])

    def commits(self):
        return sorted(self.workdir.path.glob(".warehouse/**/_delta_log/*.json"))

    def catch_up(self):
        """A run of any day leaves the right rows, or is refused until what was purged is staged again."""
        day, loads = self.day(self.chance.randint(9, self.today + 1)), self.followers("crm", "web")
        if refused := errors(self.local.attempt(dt=day, only=loads)):
            assert self.purged and all("no longer holds" in error for error in refused.values()), refused
            self.restore()
            self.local.run(dt=day, only=loads)
        self.compare()

    def compare(self):
        crm, web = self.staged["crm"], self.staged["web"]
        mail = "mail" if self.has_mail else "null as mail"
        wanted = {
            "hk_p, load_ts, record_source from v.hub_p where id is not null": model.hub(crm, web),
            f"hk_p, load_ts, city, {mail} from v.details_history": model.details(crm),
            "hk_club, load_ts, id, city from v.members_history": model.members(crm),
            "hk_p, load_ts, load_seq, score from v.scores_history": model.scores(web),
        }
        if self.has_deletes:
            wanted["hash_key, load_ts, is_deleted from v.gone"] = model.deletes(crm)
        for query, rows in wanted.items():
            stored = [(KEY_OF[key], short(time), *rest) for key, time, *rest in self.local.rows(f"select {query}")]
            assert Counter(stored) == Counter(rows), query


EVENTS = (
    "missed_day late corrected emptied failed purge stage_dies stage_dies_on_a_new_day vault_dies add_mail add_deletes"
)
#: Spark takes seconds for each write, so it gets the events whose SQL differs most from a daily run's.
ON_SPARK = "add_deletes purge vault_dies"
FIRST, _, LAST = os.environ.get("GEN_TEST_SEEDS", "0").partition("-")


@pytest.mark.on_spark
@pytest.mark.parametrize("seed", range(int(FIRST), int(LAST or FIRST) + 1))
def test_whatever_befalls_the_deliveries_a_green_run_leaves_the_right_rows(workdir, local, seed):
    history = History(seed, workdir, local)
    events = (ON_SPARK if ENGINE == "spark" else EVENTS).split()
    if seed:  # Some events come twice, and others not at all.
        events = history.chance.choices([*EVENTS.split(), "purge", "late"], k=len(events))
    elif ENGINE != "spark":
        history.chance.shuffle(events)
    history.today += 2
    for source in history.staged:
        history.stage(source, history.day(history.today))
    for event in ["missed_day" if ENGINE == "spark" else "new_day", *events]:
        print(event)
        getattr(history, event)()
    history.catch_up()

    commits = history.commits()
    local.run(dt=history.day(12), only=history.followers("crm", "web"))
    assert history.commits() == commits
