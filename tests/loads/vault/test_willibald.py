"""The public Willibald challenge, against figures that were computed from its files in plain Python."""

import json
import shutil
from decimal import Decimal

import pytest

from tests.conftest import ROOT

pytestmark = pytest.mark.engine

DAYS = ("2022-03-11", "2022-03-18", "2022-03-25")
#: For each source table, the hash key of its satellite.
SATELLITES = {
    "kunde": "hk_kunde",
    "bestellung": "hk_bestellung",
    "position": "hk_position",
    "produkt": "hk_produkt",
    "wohnort": "hk_wohnort",
    "lieferadresse": "hk_lieferadresse",
    "lieferdienst": "hk_lieferdienst",
    "produktkategorie": "hk_kategorie",
    "vereinspartner": "hk_verein",
}
HUBS = {"customer": "hub_kunde", "order": "hub_bestellung", "product": "hub_produkt", "club": "hub_verein"}
TOTALS = """
    select kanal, sum(brutto) as gross, round(sum(netto), 2) as net
    from warehouse.fct_verkauf
    join warehouse.dim_kunde using (kunde_key)
    join warehouse.dim_produkt using (produkt_key)
    group by kanal
"""


def expected_counts(truth, period):
    """Pairs of a query for one number, with `@` for the period's day, and that number."""
    so_far = "where record_source <> 'SYSTEM' and load_ts <= @"
    for entity, key in SATELLITES.items():
        figures = truth["entities"][entity][period]
        yield f"count(distinct {key}) from vault.sat_{entity} {so_far}", figures["keys_so_far"]
        yield f"count(*) from vault.sat_{entity} {so_far}", figures["versions_so_far"]
        yield f"count(*) from vault.sat_{entity}_history where valid_from <= @ and @ < valid_to", figures["rows"]
        if entity != "produkt":
            events = f"count(*) from deletes.del_{entity} where load_ts = @"
            yield f"{events} and is_deleted", figures["vanished"]
            yield f"{events} and not is_deleted", figures["new"] + figures["returned"]
    yield f"count(*) from vault.lnk_lieferung {so_far}", truth["entities"]["lieferung"][period]["keys_so_far"]
    for name, hub in HUBS.items():
        yield f"count(*) from vault.{hub} {so_far}", truth["multi_source_hubs"][name][period]
    clubs, sets = truth["customer_club_link"][period], truth["residence_sets_by_customer"][period]
    yield f"count(*) from vault.lnk_kunde_verein {so_far}", clubs["link_rows_so_far"]
    yield "count(*) from vault.eff_kunde_verein_history where valid_from <= @ and @ < valid_to", clubs["active"]
    yield "count(*) from vault.eff_kunde_verein_history where valid_from = @", clubs["opened"]
    yield "count(*) from vault.eff_kunde_verein_history where valid_to = @", clubs["closed"]
    yield "count(distinct hk_kunde) from vault.sat_kunde_wohnorte where load_ts = @", sets["new"] + sets["changed"]


@pytest.mark.long
def test_three_periods_give_the_true_counts_and_the_published_totals(workdir, local, public_data):
    shutil.copytree(ROOT / "examples/willibald/metadata", workdir.path / "metadata")
    truth = json.loads((public_data / "willibald/truth.json").read_text(encoding="utf-8"))
    published = truth["published_gross_and_net_by_period"]
    for number, day in enumerate(DAYS):
        local.run(dt=day, data=str(public_data / "willibald"), period=str(number + 1))
        totals = {channel: [gross, net] for channel, gross, net in local.rows(TOTALS)}
        assert totals == {channel: list(map(Decimal, pairs[number])) for channel, pairs in published.items()}

    # One query a figure covers all three periods.
    days = " union all ".join(f"select cast('{day}' as timestamp) as day" for day in DAYS)
    by_period = [dict(expected_counts(truth, f"period{number}")) for number in (1, 2, 3)]
    for query in by_period[0]:
        counted, table = query.replace("@", "day").split(" from ")
        table, condition = table.split(" where ")
        found = dict(
            local.rows(
                f"select cast(cast(day as date) as string) as day, {counted} as n "
                f"from {table} cross join ({days}) days where {condition} group by 1"
            )
        )
        assert [found.get(day, 0) for day in DAYS] == [period[query] for period in by_period], query
