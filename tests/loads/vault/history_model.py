"""What a vault must hold, given the last version of each delivery that was staged. Purging one changes nothing here.

A delivery of `crm` is a snapshot, a list of `Person`. One of `web` is an increment, [(id, sequence, score)].
"""

from typing import NamedTuple


class Person(NamedTuple):
    id: int
    city: str
    mail: str
    #: The column whose value does not parse, so that the row is quarantined.
    broken: str | None = None

    @property
    def club(self):
        return self.id // 2


class Snapshot(NamedTuple):
    people: list[Person]
    #: Whether the model had the column `mail` when this was staged.
    has_mail: bool


def hub(crm, web):
    first = {}
    for day in sorted(crm.keys() | web.keys()):
        for person in crm[day].people if day in crm else ():
            if not person.broken:
                first.setdefault(person.id, (day, "crm"))
        for key, _, _ in web.get(day, ()):
            first.setdefault(key, (day, "web"))
    return {(key, *origin) for key, origin in first.items()}


def deletes(crm):
    rows, present = set(), set()
    for day in sorted(crm):
        people = crm[day].people
        now = {person.id for person in people if person.broken != "id"}
        if any(person.broken == "id" for person in people):
            now |= present
        rows |= {(key, day, False) for key in now - present} | {(key, day, True) for key in present - now}
        present = now
    return rows


def details(crm):
    """A column counts from where every delivery with rows has it."""
    without_mail = [day for day, each in crm.items() if not each.has_mail and any(not p.broken for p in each.people)]
    rows, current = set(), {}
    for day in sorted(crm):
        for person in crm[day].people:
            values = (person.city, person.mail if day > max(without_mail, default="") else None)
            if not person.broken and current.get(person.id) != values:
                current[person.id] = values
                rows.add((person.id, day, *values))
    return rows


def members(crm):
    """A club's people are stored together, and it keeps its version while one of them is quarantined."""
    rows, current = set(), {}
    for day in sorted(crm):
        clubs = {}
        for person in crm[day].people:
            clubs.setdefault(person.club, []).append(person)
        for club, people in clubs.items():
            group = {(person.id, person.city) for person in people}
            if not any(person.broken for person in people) and current.get(club) != group:
                current[club] = group
                rows.update((club, day, *member) for member in group)
    return rows


def scores(web):
    """The highest sequence wins, and of equal ones the later delivery."""
    rows, highest, current = set(), {}, {}
    for day in sorted(web):
        for key, sequence, score in sorted(web[day]):
            if sequence >= highest.get(key, 0):
                highest[key] = sequence
                if current.get(key) != score:
                    current[key] = score
                    rows.add((key, day, sequence, score))
    return rows
