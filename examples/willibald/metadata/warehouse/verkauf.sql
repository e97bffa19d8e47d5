-- The business rules: both channels as one list of order lines, and what a line earns.
select
    'webshop' as kanal, o.bestellungid, l.posid, b.kundeid, p.produktid, b.bestelldatum as datum, s.menge, s.preis,
    1 - b.rabatt * 0.01 as anteil
from vault.sat_position_current s
join vault.lnk_position l on l.hk_position = s.hk_position
join vault.sat_bestellung_current b on b.hk_bestellung = l.hk_bestellung
join vault.hub_bestellung o on o.hk_bestellung = l.hk_bestellung
join vault.hub_produkt p on p.hk_produkt = l.hk_produkt
union all
-- A roadshow order has one line for each product, and 2% of it goes to the club.
select
    'roadshow' as kanal, o.bestellungid, r.produktid as posid, r.kundeid, r.produktid, r.kaufdatum as datum, r.menge,
    r.preis, (1 - r.rabatt * 0.01) * 0.98 as anteil
from vault.sat_roadshow_current r
join vault.hub_bestellung o on o.hk_bestellung = r.hk_bestellung
