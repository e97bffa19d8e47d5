"""What a vault must hold after some deliveries, worked out day by day in plain Python.

A delivery of `people` is a snapshot, {id: (club, city)}. One of `scores` is an increment, [(id, sequence, score)].
"""

from itertools import pairwise

END = "9999-12-31"


def spans(states):
    """From each day's set of facts, the rows (*fact, first day, day after the last) of its unbroken runs."""
    rows, since = set(), {}
    for day, facts in [*sorted(states.items()), (END, set())]:
        rows |= {(*fact, since.pop(fact), day) for fact in set(since) - facts}
        since |= dict.fromkeys(facts - set(since), day)
    return rows


def first_days(sightings):
    first = {}
    for key, *rest in sorted(sightings, key=lambda row: row[1], reverse=True):
        first[key] = tuple(rest)
    return first


def changes(versions):
    """Of (key, when, value), those whose value is not that of the key's version before."""
    ordered = sorted(versions, key=lambda version: version[:2])
    return [
        now for before, now in pairwise([(None, None, None), *ordered]) if (before[0], before[2]) != (now[0], now[2])
    ]


def expected(people, scores):
    """Each table's rows, by the name of the query that reads them."""
    days = sorted(people)
    seen = [(person, day, *people[day][person]) for day in days for person in people[day]]
    scored = [(person, (day, sequence), score) for day in days for person, sequence, score in scores[day]]
    hub = first_days([(person, day) for person, day, *_ in seen] + [(person, at[0]) for person, at, _ in scored])
    link = first_days([((person, club), day, city) for person, day, club, city in seen if club])
    cities, marks = changes((person, day, city) for person, day, _, city in seen), changes(scored)
    groups = [
        (club, day, frozenset((person, city) for person, (own, city) in people[day].items() if own == club))
        for day in days
        for club in {club for club, _ in people[day].values() if club}
    ]

    def latest(versions, person, until):
        return ([(None, None)] + [(at, value) for key, at, value in versions if key == person and at <= until])[-1]

    pit, dimension = {day: set() for day in days}, {day: set() for day in days}
    for day in days:
        for person in (person for person, (first,) in hub.items() if first <= day):
            (city_day, city), (score_at, score) = latest(cities, person, day), latest(marks, person, (day, 99))
            deleted = city_day is not None and person not in people[day]
            pit[day].add((person, deleted, None if deleted else city_day, *(score_at or (None, None))))
            dimension[day].add((person, city, score, deleted))
    present = spans({day: {(person,) for person in people[day]} for day in days})
    members = spans({day: {(person, club) for person, (club, _) in people[day].items() if club} for day in days})
    versions = spans(dimension)
    return {
        "hub": {(person, day) for person, (day,) in hub.items()},
        "link": {(*key, *rest) for key, rest in link.items()},
        "deletes": {(person, first, False) for person, first, _ in present}
        | {(person, after, True) for person, _, after in present if after != END},
        "satellite": set(cities),
        "history": spans({day: {(person, city) for person, (_, city) in people[day].items()} for day in days}),
        "sequenced": {(person, *at, score) for person, at, score in marks},
        "multi_active": {(club, day, *member) for club, day, group in changes(groups) for member in group},
        "effectivity": members,
        "pit": spans(pit),
        "bridge": members,
        "dimension": versions,
        "fact": {
            (person, club, *version[1:3])
            for person, club, first, after in members
            for version in versions
            if after == END and version[0] == person and version[-2] <= first < version[-1]
        },
    }
