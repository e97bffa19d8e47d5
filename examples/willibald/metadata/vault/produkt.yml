loads:
  hub_produkt:
    hub: {key: [produktid], sources: [stg_produkt, stg_position, stg_roadshow]}
  sat_produkt:
    satellite: {parent: hub_produkt, source: stg_produkt}

  hub_kategorie:
    hub: {key: [katid], sources: [stg_produktkategorie, stg_produkt]}
  sat_produktkategorie:
    satellite: {parent: hub_kategorie, source: stg_produktkategorie, deletes: del_produktkategorie}
