"""Keys whose order as text is not their order as numbers, which Sail's planner trips over."""

import pytest

pytestmark = pytest.mark.engine


@pytest.mark.parametrize("kind", ["int", "string"])
def test_a_table_with_the_keys_3_and_149_loads(workdir, local, kind):
    loads = f"""
        loads:
          stg_person:
            depends_on: [people]
            stage: {{table: v.people, key: [id], columns: {{id: {kind}, n: {kind}}}}}
          hub_person: {{hub: {{key: [id], sources: [stg_person]}}}}
          sat_person: {{satellite: {{parent: hub_person, source: stg_person}}}}
    """
    people = "select * from values (3, 9), (149, 10) people (id, n)"
    workdir.write({"project.yml": "project: shop", "v/people.sql": people, "v/loads.yml": loads})
    local.run(dt="2026-03-01")
    local.run(dt="2026-03-02")
    rows = local.rows("select id, n from v.sat_person_history join v.hub_person using (hk_person)")
    assert sorted((int(key), int(n)) for key, n in rows) == [(3, 9), (149, 10)]
