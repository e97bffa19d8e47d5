"""A vault with what the other tests lack: roles, composite keys, two sources of deletes, and a schema prefix."""

import pytest

from tests.loads.vault.warehouses import assert_errors, define, deliver, texts

LOADS = """
    stg_crm: {stage: {csv: "in/{dt}/crm.csv", key: [land, nr], columns: {land: string, nr: int, city: string}}}
    stg_erp: {stage: {csv: "in/{dt}/erp.csv", key: [l, n], columns: {l: string, n: bigint, city: string}}}
    stg_pay:
      stage:
        csv: "in/{dt}/pay.csv"
        delivery: increment
        columns: {id: int, land: string, payer: int, to_land: string, payee: int, day: date, sum: int}
    del_crm: {deletes: {source: stg_crm, max_shrink: 100%}}
    del_erp: {deletes: {source: stg_erp, max_shrink: 100%}}
    hub_firm:
      hub:
        key: [land, nr]
        sources:
          - stg_crm
          - {source: stg_erp, key: [l, n]}
          - {source: stg_pay, key: [land, payer]}
          - {source: stg_pay, key: [to_land, payee]}
    sat_crm: {satellite: {parent: hub_firm, source: stg_crm, deletes: del_crm}}
    sat_erp: {satellite: {parent: hub_firm, source: stg_erp, deletes: del_erp}}
    lnk_pay:
      link:
        hubs: [{hub: hub_firm, role: payer, key: [land, payer]}, {hub: hub_firm, role: payee, optional: true}]
        dependent_keys: [id]
        columns: [day, amount]
        sources: [{source: stg_pay, keys: {payee: [to_land, payee]}, columns: {amount: sum}}]
    brg_pay: {bridge: {path: [lnk_pay, {load: sat_crm, join: {firm: payer}}]}}
    dim_firm:
      dimension: {hub: hub_firm, type: 2, satellites: [sat_crm, {satellite: sat_erp, columns: {seat: city}}]}
    fct_pay:
      fact:
        source: lnk_pay
        grain: [id]
        at: day
        dimensions: [{dimension: dim_firm, role: payer}, {dimension: dim_firm, role: payee}]
        columns: {id: int, day: date, payer: {type: int, from: payer_nr}, cents: {type: int, sql: amount * 100}}
    fct_coarse: {fact: {source: lnk_pay, grain: [payer_nr], columns: {payer_nr: int}}}
"""
PAY = "id,land,payer,to_land,payee,day,sum"


@pytest.mark.on_spark
def test_roles_deletes_and_lookups_as_of_the_event(workdir, local):
    define(workdir, LOADS, "targets: {dev: {schema_prefix: my_}}")
    deliver(
        workdir,
        "2026-03-01",
        crm="land,nr,city / de,1,Ulm / de,2,Hof / at,1,Linz",
        erp="l,n,city / DE,2,Bonn",
        pay=f"{PAY} / 1,de,1,de,2,2020-01-01,5 / 2,at,1,,,2026-03-01,6 / 9,,,de,1,2026-03-01,7",
    )
    deliver(
        workdir,
        "2026-03-02",
        crm="land,nr,city / de,1,Kiel",
        erp="l,n,city / DE,2,Bonn",
        pay=f"{PAY} / 3,de,1,de,2,2026-03-01,8 / 4,de,1,de,2,2026-03-02,9 / 1,de,1,de,2,2020-01-01,99",
    )
    local.run(dt="2026-03-01", only=["stg_crm", "stg_erp", "stg_pay"])
    local.run(dt="2026-03-02", only=["stg_crm", "stg_erp", "stg_pay"])
    # The vault's loads for the first day catch up with all that has been staged.
    assert_errors(local.attempt(dt="2026-03-01"), fct_coarse="several rows have the grain (payer_nr) = (1)")

    assert texts(local, "select land, nr, city, seat, is_deleted, valid_from, is_current from my_v.dim_firm") == [
        "- - - - False 1900-01-01 True",
        "at 1 Linz - False 03-01 False",
        "at 1 Linz - True 03-02 True",
        "de 1 Kiel - False 03-02 True",
        "de 1 Ulm - False 03-01 False",
        "de 2 Hof Bonn False 03-01 True",  # One source still has it.
    ]
    payments = """
        select id, f.payer, a.city, b.seat, cents from my_v.fct_pay f
        join my_v.dim_firm a on a.firm_key = payer_key join my_v.dim_firm b on b.firm_key = payee_key
    """
    assert texts(local, payments) == ["1 1 Ulm Bonn 500", "2 1 Linz - 600", "3 1 Ulm Bonn 800", "4 1 Kiel Bonn 900"]
    assert texts(local, "select id, valid_from, valid_to from my_v.brg_pay join my_v.lnk_pay using (hk_pay)") == [
        "1 03-01 9999-12-31",
        "2 03-01 03-02",
        "3 03-02 9999-12-31",
        "4 03-02 9999-12-31",
    ]
