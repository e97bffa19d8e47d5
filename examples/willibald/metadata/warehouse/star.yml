loads:
  dim_kunde:
    dimension:
      hub: hub_kunde
      type: 2
      satellites: [{satellite: sat_kunde, columns: [vorname, name, geschlecht, vereinspartnerid]}]
  dim_produkt:
    dimension:
      hub: hub_produkt
      satellites: [{satellite: sat_produkt, columns: [bezeichnung, katid, typ]}]
  fct_verkauf:
    fact:
      source: verkauf
      grain: [bestellungid, posid]
      at: datum
      dimensions: [dim_kunde, dim_produkt]
      columns:
        kanal: string
        bestellungid: string
        posid: int
        datum: date
        menge: int
        brutto: {type: "decimal(14,2)", sql: menge * preis}
        netto: {type: "decimal(20,8)", sql: menge * preis * anteil}
