import random
import re
from pathlib import Path

import pytest
import yaml

SHOP = """
create table customer (
  customer_id int primary key,
  name varchar(50) not null,
  referred_by int references customer
);
create table product (sku varchar(10), price decimal(10, 2), primary key (sku));
create table orders (
  order_id bigint primary key,
  customer_id int,
  placed date,
  foreign key (customer_id) references customer (customer_id)
);
create table order_line (
  line int, sku varchar(10) references product (sku), order_id bigint references orders (order_id), quantity int,
  primary key (order_id, sku, line)
);
create table audit (at timestamp, what string);
"""
#: The same two tables, as each database's own tool writes them.
DUMPS = {
    "postgres": r"""
        \restrict abc
        SET statement_timeout = 0;
        CREATE FUNCTION f() RETURNS void AS $$ BEGIN CREATE TABLE inside (a int); END; $$ LANGUAGE plpgsql;
        CREATE TABLE public.customer (
            id integer DEFAULT nextval('public.s'::regclass) NOT NULL,
            "name" character varying(50) COLLATE "C" CHECK (name <> ''),
            seen timestamp(3) without time zone
        );
        ALTER TABLE public.customer OWNER TO app;
        CREATE TABLE public.orders (id bigserial, buyer integer, total numeric(10,2));
        COPY public.customer (id, name, seen) FROM stdin;
        1	O'Brien (sic	\N
        \.
        ALTER TABLE ONLY public.customer ADD CONSTRAINT customer_pkey PRIMARY KEY (id);
        ALTER TABLE ONLY public.orders ALTER COLUMN id SET DEFAULT 1;
        ALTER TABLE ONLY public.orders ADD CONSTRAINT orders_pkey PRIMARY KEY (id);
        ALTER TABLE ONLY public.orders
            ADD CONSTRAINT fk FOREIGN KEY (buyer) REFERENCES public.customer(id) ON DELETE CASCADE;
    """,
    "tsql": """
        SET ANSI_NULLS ON
        GO
        CREATE TABLE [dbo].[Customer](
            [ID] [int] IDENTITY(1,1) NOT NULL,
            [Name] [nvarchar](max) NULL,
            [Seen] [datetime2](7) NULL,
         CONSTRAINT [PK] PRIMARY KEY CLUSTERED ( [ID] ASC )WITH (PAD_INDEX = OFF) ON [PRIMARY]
        ) ON [PRIMARY] TEXTIMAGE_ON [PRIMARY]
        GO
        CREATE TABLE [dbo].[Orders]([ID] [bigint] PRIMARY KEY NONCLUSTERED, [Buyer] [int], [Total] [decimal](10, 2))
        ALTER TABLE [dbo].[Orders] ADD  DEFAULT ((0)) FOR [Total]
        ALTER TABLE [dbo].[Orders]  WITH CHECK ADD  CONSTRAINT [FK] FOREIGN KEY([Buyer])
        REFERENCES [dbo].[Customer] ([ID])
        GO
        ALTER TABLE [dbo].[Orders] CHECK CONSTRAINT [FK]
    """,
    "mysql": """
        /*!40101 SET NAMES utf8 */;
        DROP TABLE IF EXISTS `customer`;
        CREATE TABLE `customer` (
          `id` int(11) NOT NULL AUTO_INCREMENT,
          `name` varchar(50) CHARACTER SET utf8 DEFAULT NULL COMMENT 'primary key, (not',
          `seen` datetime DEFAULT CURRENT_TIMESTAMP,
          PRIMARY KEY (`id`), UNIQUE KEY `u` (`name`(10)), FULLTEXT KEY `f` (`name`)
        ) ENGINE=InnoDB DEFAULT CHARSET=utf8;
        CREATE TABLE `orders` (
          `id` int unsigned, `buyer` int, `total` decimal(10,2), PRIMARY KEY (`id`) USING BTREE, KEY `k` (`buyer`),
          CONSTRAINT `fk` FOREIGN KEY (`buyer`) REFERENCES `customer` (`id`)
        );
    """,
    "oracle": """
        CREATE TABLE "APP"."CUSTOMER" ("ID" NUMBER(9,0) NOT NULL ENABLE, "NAME" VARCHAR2(50 BYTE), "SEEN" DATE,
          CONSTRAINT "PK" PRIMARY KEY ("ID") USING INDEX PCTFREE 10 STORAGE(INITIAL 65536) TABLESPACE "U" ENABLE
        ) SEGMENT CREATION IMMEDIATE
        /
        CREATE TABLE "APP"."ORDERS" ("ID" NUMBER(18), "BUYER" NUMBER(9), "TOTAL" NUMBER(10,2));
        ALTER TABLE "APP"."ORDERS" ADD (CONSTRAINT "P" PRIMARY KEY ("ID"), FOREIGN KEY ("BUYER") REFERENCES "CUSTOMER");
    """,
    "snowflake": """
        create or replace TRANSIENT TABLE CUSTOMER cluster by (ID) (
          ID NUMBER(9,0), NAME VARCHAR(16777216), SEEN TIMESTAMP_NTZ(9), primary key (ID));
        create or replace TABLE ORDERS (ID NUMBER(18,0) primary key, BUYER NUMBER(9,0) references CUSTOMER(ID),
          TOTAL NUMBER(10,2));
    """,
    "bigquery": """
        CREATE TABLE `shop.customer` (id INT64, name STRING OPTIONS(description="x"), seen TIMESTAMP,
          PRIMARY KEY (id) NOT ENFORCED);
        CREATE TABLE `shop.orders` (id INT64, buyer INT64, total NUMERIC(10, 2), PRIMARY KEY (id) NOT ENFORCED,
          FOREIGN KEY (buyer) REFERENCES `shop.customer`(id) NOT ENFORCED) CLUSTER BY id;
    """,
    "databricks": """
        CREATE TABLE IF NOT EXISTS customer (id INT CONSTRAINT pk PRIMARY KEY, name MAP<STRING, ARRAY<INT>>)
        USING DELTA PARTITIONED BY (seen TIMESTAMP);
        CREATE TABLE orders (id BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY, buyer INT REFERENCES customer);
        ALTER TABLE orders ADD COLUMNS (total DECIMAL(10,2));
    """,
}


def imported(workdir, ddl, *flags):
    workdir.write({"source.sql": ddl}, under=".")
    return workdir.ok("import", "tables", "source.sql", *flags).out


def loads(workdir):
    files = (yaml.safe_load(text) for name, text in workdir.files("metadata").items() if name.endswith(".yml"))
    return {name: next(iter(load.values())) for data in files for name, load in data.get("loads", {}).items()}


def test_keys_give_hubs_links_and_satellites(workdir):
    said = imported(workdir, SHOP)
    assert "a key for `audit` (source.sql:17): it has no primary key" in said
    assert workdir.ok("build").err == ""
    found = loads(workdir)
    assert set(found) == {
        *(f"{kind}_{table}" for table in ("customer", "product", "orders") for kind in ("stg", "del", "hub", "sat")),
        *(f"{kind}_{link}" for link in ("customer_referred_by", "orders_customer") for kind in ("lnk", "sat")),
        *("stg_order_line", "del_order_line", "lnk_order_line", "sat_order_line", "stg_audit"),
    }
    assert found["hub_customer"] == {
        "key": "customer_id",
        "sources": ["stg_customer", {"source": "stg_customer", "key": ["referred_by"]}, "stg_orders"],
    }
    assert found["sat_orders"]["columns"] == "placed"
    assert found["lnk_order_line"]["dependent_keys"] == "line"


@pytest.mark.engine
@pytest.mark.long
def test_the_proposal_runs_and_follows_changes_and_deletes(workdir, local):
    imported(workdir, SHOP, "--source", "{landing}/{dt}/{table}.csv", *("--table", "customer", "--table", "orders"))
    days = {
        "2026-03-01": ("1,Ada,\n2,Bob,1\n3,Cy,1\n", "10,1,2026-02-01\n11,2,2026-02-02\n12,9,\n"),
        "2026-03-02": ("1,Ada,\n2,Rob,1\n", "10,2,2026-02-01\n11,,2026-02-02\n12,9,\n"),
    }
    for dt, (customers, orders) in days.items():
        files = {
            "customer.csv": f"customer_id,name,referred_by\n{customers}",
            "orders.csv": f"order_id,customer_id,placed\n{orders}",
        }
        workdir.write(files, under=f"landing/{dt}")
        local.run(dt=dt, landing=str(workdir.path / "landing"))
    catalog = yaml.safe_load(Path("metadata/project.yml").read_text())["project"] + "_dev.vault"
    names = local.rows(f"select name from {catalog}.sat_customer_current where name is not null order by 1")
    assert names == [("Ada",), ("Rob",)]
    buyers = f"""
        select order_id, customer_id from {catalog}.sat_orders_customer_current
        join {catalog}.lnk_orders_customer l using (hk_orders_customer)
        join {catalog}.hub_orders o on o.hk_orders = l.hk_orders
        join {catalog}.hub_customer c on c.hk_customer = l.hk_customer
        where order_id is not null order by 1
    """
    assert local.rows(buyers) == [(10, 2), (12, 9)]


@pytest.mark.parametrize("dialect", DUMPS)
def test_a_databases_own_dump_is_read(workdir, dialect):
    said = imported(workdir, DUMPS[dialect], "--dialect", dialect, "--source", "raw")
    assert "Imported 2 of 2 tables, as 10 loads.\n\nNext" in said
    found = loads(workdir)
    customer, orders = found["stg_customer"], found["stg_orders"]
    assert (customer["table"], customer["key"], orders["key"]) == ("raw.customer", "id", "id")
    assert customer["columns"] == {"id": orders["columns"]["buyer"], "name": "string", "seen": "timestamp"}
    assert orders["columns"]["id"] in ("bigint", "decimal(18,0)")
    assert orders["columns"]["total"] == "decimal(10,2)"
    assert found["lnk_orders_customer"]["hubs"] == ["hub_orders", {"hub": "hub_customer", "key": ["buyer"]}]


def test_a_new_table_joins_the_vault_and_edits_stay(workdir):
    imported(workdir, SHOP)
    for file in Path("metadata").rglob("*.yml"):
        file.write_text("# mine\n" + file.read_text().replace("hub_product", "h_article").replace("stg_prod", "art"))
    before = workdir.files("metadata")
    review = "create table review (id int primary key, about int references product, stars int);"
    said = imported(workdir, SHOP.replace("placed date,", "placed date, paid date,") + review)
    after = workdir.files("metadata")
    assert after.items() > before.items()
    assert after.keys() - before.keys() == {"staging/review.yml", "vault/review.yml"}
    assert "`{source: stg_review, key: [about]}` among the `sources` of `h_article`" in said
    assert "`paid` of `orders`: `stg_orders` is there already" in said
    assert loads(workdir)["stg_review"]["columns"]["about"] == "string"
    workdir.ok("build")
    assert "Imported 0 of 1 table" in imported(workdir, review)
    assert workdir.files("metadata") == after


def test_names_that_the_vault_cannot_take_are_mapped(workdir):
    ddl = """
        create table "Order Details" ("Order ID" int primary key, "Größe" text, load_ts date, "no" int, "a'} %" int,
          key varchar(10), valid_from date, shape geometry);
        create table order_details_history (id float primary key);
        create table a.twin (id int primary key); create table b.twin (id int primary key references twin);
    """
    said = imported(workdir, ddl, "--dialect", "postgres")
    found = loads(workdir)
    assert found["stg_order_details"]["table"] == "raw.`order details`"
    assert found["stg_order_details"]["columns"] == {
        "order_id": {"type": "int", "from": "Order ID"},
        "größe": "string",
        "src_load_ts": {"type": "date", "from": "load_ts"},
        "no": "int",
        "a": {"type": "int", "from": "a'} %"},
        "key": "string",
        "src_valid_from": {"type": "date", "from": "valid_from"},
        "shape": "string",
    }
    assert (found["stg_a_twin"]["table"], found["stg_b_twin"]["table"]) == ("a.twin", "b.twin")
    assert "`Order Details.shape` (geometry) is staged as string" in said
    workdir.ok("build")


def test_a_foreign_key_is_put_in_its_parents_order_or_reported(workdir):
    ddl = """
        create table site (land string, town string, code int unique, primary key (land, town));
        create table shop (id int primary key, t string, l string, code int references site (code),
          owner int references person, foreign key (t, l) references site (town, land));
    """
    said = imported(workdir, ddl)
    found = loads(workdir)
    assert found["lnk_shop_site"]["hubs"][1]["key"] == ["l", "t"]
    assert found["sat_shop"]["columns"] == ["code", "owner"]
    assert re.search("`code` of `shop`.*`site` is not its primary key\n.*`owner` of `shop`.*`person` has no hub", said)


def test_a_column_named_like_a_clause_is_kept(workdir):
    imported(workdir, "create table a (key enum('x'), period varchar(max), index int, key k (index))")
    assert list(loads(workdir)["stg_a"]["columns"]) == ["key", "period", "index"]


@pytest.mark.parametrize(
    ("dialect", "change", "type_of_b"),
    [
        ("postgres", "alter column b type numeric(8,2) using b::numeric", "decimal(8,2)"),
        ("postgres", "alter b set data type bigint, alter b set not null", "bigint"),
        ("postgres", "alter column b add generated always as identity (sequence name s start with 1)", "int"),
        ("tsql", "alter column b bigint not null alter database d set read_write", "bigint"),
        ("mysql", "modify b bigint not null auto_increment, auto_increment=3", "bigint"),
        ("oracle", "modify (id not null enable, b number(9))", "decimal(9,0)"),
        ("databricks", "alter column b comment 'date'", "int"),
    ],
)
def test_a_column_takes_the_type_that_it_is_altered_to(workdir, dialect, change, type_of_b):
    imported(workdir, f"create table a (id int primary key, b int); alter table a {change}", "--dialect", dialect)
    columns = loads(workdir)["stg_a"]["columns"]
    assert (list(columns), columns["b"]) == (["id", "b"], type_of_b)


def test_a_dropped_column_is_named_beside_an_added_one(workdir):
    said = imported(workdir, "create table a (id int primary key, b int);\nalter table a drop b, add c date")
    assert "the ALTER TABLE at source.sql:2" in said
    assert loads(workdir)["stg_a"]["columns"]["c"] == "date"


def test_inherited_columns_are_staged_and_partitions_are_not(workdir):
    ddl = """
        CREATE TABLE public.base (id integer, total numeric(50,5));
        CREATE TABLE public.child (level integer, PRIMARY KEY (id)) INHERITS (public.base);
        CREATE TABLE public.base_2026 (id integer, total numeric(50,5));
        ALTER TABLE ONLY public.base ATTACH PARTITION public.base_2026 FOR VALUES FROM (1) TO (9);
        ALTER TABLE ONLY public.base_2026 ADD CONSTRAINT k PRIMARY KEY (id);
    """
    said = imported(workdir, ddl, "--dialect", "postgres")
    assert loads(workdir)["stg_child"]["columns"] == {"id": "int", "total": "decimal(38,5)", "level": "int"}
    assert "Imported 2 of 2 tables" in said and "`public.base_2026`, whose rows are in `public.base`" in said


def test_a_procedures_temporary_table_is_no_source(workdir):
    ddl = "create table a (id int)\nGO\ncreate procedure p as begin create table #t (x int) end"
    assert "Imported 1 of 1 table" in imported(workdir, ddl, "--dialect", "tsql")


def test_a_second_import_names_retyped_and_dropped_columns(workdir):
    imported(workdir, "create table a (id int primary key, city string)")
    said = imported(workdir, "create table a (id bigint primary key)")
    assert "`stg_a` has `id` as int, and `a` as bigint" in said and "`stg_a` reads `city`, which `a` does not" in said


def test_a_type_that_is_no_type_is_staged_as_text(workdir):
    assert "`a.b` (int;int) is staged as string" in imported(workdir, "create table a (b `int;int`)")


def test_increments_over_jdbc_under_a_prefix(workdir):
    said = imported(workdir, SHOP, "--increments", "--prefix", "erp", "--source", "jdbc:postgresql://db.example/shop")
    found = loads(workdir)
    assert not [name for name in found if name.startswith("del_")]
    assert found["stg_erp_orders"]["jdbc"]["table"] == "orders"
    assert "{{secrets/source/password}}" in said
    assert workdir.ok("build").err == ""


def test_a_unity_catalog_schema(workdir, stand_in):
    def table(name, columns, *constraints, kind="MANAGED"):
        described = [{"name": n, "type_text": t, "position": p} for p, (n, t) in enumerate(columns.items())]
        listed = {"name": name, "full_name": f"lake.crm.{name}", "table_type": kind}
        whole = listed | {"columns": described[::-1], "table_constraints": constraints}
        stand_in.routes[f"/api/2.1/unity-catalog/tables/lake.crm.{name}"] = lambda asked: whole
        return listed

    primary = {"primary_key_constraint": {"name": "pk", "child_columns": ["id"]}}
    foreign = {"name": "fk", "child_columns": ["buyer"], "parent_table": "lake.crm.customer", "parent_columns": ["id"]}
    tables = [
        table("customer", {"id": "bigint", "tags": "array<string>"}, primary),
        table("orders", {"id": "int", "buyer": "bigint"}, primary, {"foreign_key_constraint": foreign}),
        table("recent", {"id": "int"}, kind="VIEW"),
    ]
    stand_in.routes["/api/2.1/unity-catalog/tables"] = lambda asked: {"tables": tables}
    assert "the view `lake.crm.recent`" in workdir.ok("import", "tables", "--schema", "lake.crm").out
    found = loads(workdir)
    assert found["stg_customer"]["table"] == "lake.crm.customer"
    assert list(found["stg_customer"]["columns"].items()) == [("id", "bigint"), ("tags", "string")]
    assert found["lnk_orders_customer"]["hubs"][1] == {"hub": "hub_customer", "key": ["buyer"]}
    assert workdir.ok("build").err == ""


@pytest.mark.parametrize(
    ("ddl", "flags", "message"),
    [
        ("select 1", (), "source.sql:1: found no CREATE TABLE"),
        ("select 1;\ncreate table [a] (b int)", (), "source.sql:2: expected a name here; if the SQL is right, give"),
        ("create table a (`` int)", (), "source.sql:1: expected a name here"),
        ("select 1;\ncreate table a (b int", (), "source.sql:2: this `(` is never closed"),
        ("create table a (\nb int default 'x)", (), "source.sql:2: a quote or comment from here on is never closed"),
        ("create table a (b int);\ncreate table A (b int)", (), "source.sql:2: `A` is created twice"),
        ("create table a (b int,\nB int)", (), "source.sql:2: `a` has two columns named `B`"),
        ("create table a (b int, primary key (c))", (), "source.sql:1: a key of `a` names `c`"),
        (SHOP, ("--dialect", "postgresql"), "unknown dialect `postgresql`; did you mean `postgres`?"),
        (SHOP, ("--table", "order"), "there is no table `order`; did you mean `orders`?"),
        (SHOP, ("--source", "in/orders.csv"), "--source takes a schema"),
        (SHOP, ("--schema", "a.b"), "give either"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_input_is_refused(workdir, ddl, flags, message):
    workdir.write({"source.sql": ddl}, under=".")
    assert workdir.refused("import", "tables", "source.sql", *flags).startswith(message)
    assert not Path("metadata").exists()


def test_damaged_ddl_gives_a_project_or_a_located_message(workdir):
    chance, codes = random.Random(1), set()
    for _ in range(60):
        dialect = chance.choice(list(DUMPS))
        words = re.findall(r"\w+|\s+|.", DUMPS[dialect])
        for _ in range(chance.randint(1, 4)):
            at = chance.randrange(len(words))
            words[at : at + chance.randint(0, 4)] = [chance.choice([*words, "", "()", "."])]
        Path("source.sql").write_text(ddl := "".join(words))
        result = workdir.gen("import", "tables", "source.sql", "--dialect", dialect, "--dry-run")
        assert result.code == 0 or re.match(r"source.sql:\d+: ", result.err), ddl
        codes.add(result.code)
    assert codes == {0, 2}
