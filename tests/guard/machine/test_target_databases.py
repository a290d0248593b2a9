"""Which database a command would change. The pastes are analysed and never run."""

import os

import pytest

from shellguard.analysis.analyser import check
from shellguard.analysis.verdict import Level
from shellguard.guard.machine.targets.connections import parse_connection
from tests.support.shop import judged, write

HOST = "db.prod.example.com"
URL = f"postgres://app:Tr0ub4dor3x@{HOST}:5432/shop?sslmode=require"
LAB_URL = "postgres://app@db.lab.example.com/shop"
PSQL = f"psql -h {HOST}"
UPDATE = "'update users set plan = 2 where id = 7'"
DROP = "'drop table users'"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("DATABASE_URL", "PGHOST", "PGDATABASE", "NODE_ENV", "RAILS_ENV"):
        monkeypatch.delenv(name, raising=False)


def level(text, **names):
    return judged(text, **names).level


def said(text):
    return [sentence for each in judged(text).findings for sentence in (each.message, *each.facts)]


@pytest.mark.parametrize(
    "client",
    [
        f"{PSQL} -c",
        f"psql '{URL.replace(':Tr0ub4dor3x', '')}' -c",
        f"psql -h localhost -d 'host={HOST} dbname=shop' -c",
        f"psql 'postgresql:///shop?host={HOST}' -c",
        f"psql postgres://app:$PASSWORD@{HOST}/shop -c",
        f"PGHOST={HOST} psql -c",
        f"export PGHOST={HOST}; psql shop -c",
        "PGDATABASE=shop_production psql -c",
        "PGSERVICE=prod psql -c",
        "psql service=prod -c",
        "psql -h localhost -p 15432 shop_production -c",
        "psql -h /cloudsql/shop-prod:europe-west1:main -c",
        'psql "$PROD_DATABASE_URL" -c',
        "psql -c '\\c shop_production' -c",
        f"docker run --rm postgres {PSQL} -c",
        f"docker exec -e PGHOST={HOST} db psql -c",
        f"mysql -h{HOST} -u root -p shop -e",
        f"MYSQL_HOST={HOST} mysql -e",
        "mysql --login-path=prod -e",
        "mariadb -D shop_prod -e",
        f"sqlcmd -S {HOST} -Q",
        f"clickhouse-client --host {HOST} -q",
        "sqlite3 storage/production.sqlite3",
    ],
)
def test_a_read_passes_a_write_is_a_caution_and_a_loss_a_danger(client):
    levels = [level(f"{client} {statement}") for statement in ("'select 1'", UPDATE, DROP)]
    assert levels == [Level.CLEAR, Level.CAUTION, Level.DANGER]


@pytest.mark.parametrize(
    "client",
    [
        "psql products -c",
        "psql -h db.nonprod.example.com -c",
        "psql -U prod shop -c",
        "psql shop prod -c",
        "psql -d shop prod -c",
        "psql postgres://prod:prod@localhost/shop -c",
        "psql 'postgres://app:a/prod@b?prod@localhost/shop' -c",
        "psql 'postgres://localhost/shop?user=prod&password=x@prod' -c",
        "psql \"dbname=shop user=prod password='a host=prod'\" -c",
        f"PGHOST={HOST} psql -h localhost -c",
        f"PGHOST={HOST} psql postgres://localhost/shop -c",
        f"DATABASE_URL='{URL}' psql -c",
        "PGUSER=prod PGPASSWORD=prod psql -c",
        "mysql -u prod -pprod shop -e",
        "pgcli --password prod -c",
    ],
)
def test_what_is_not_production(client):
    assert not judged(f"{client} {UPDATE}").stop
    assert level(f"{client} {DROP}") is Level.CAUTION


@pytest.mark.parametrize(
    ("statement", "writes"),
    [
        ("insert into plans values (1)", True),
        ("BEGIN; DELETE FROM carts WHERE id = 7; COMMIT", True),
        ("/* why */ alter table users add column plan int", True),
        ("create index concurrently on users (plan)", True),
        ("with old as (select 1) update users set plan = 2 where id = 7", True),
        ("with gone as (delete from carts where id = 7 returning *) select * from gone", True),
        ("explain analyze update users set plan = 2 where id = 7", True),
        ("select * into backup from users", True),
        ("select pg_terminate_backend(12)", True),
        ("copy users (id, plan) from stdin", True),
        ("\\copy users from users.csv", True),
        ("$STATEMENT", True),
        ("select * from users where id = $ID for update", False),
        ("select 'drop table users; update users' as updated_at", False),
        ("select replace(name, 'a', 'b') from users -- update later", False),
        ("with recent as (select updated from users) select * from recent", False),
        ("explain update users set plan = 2 where id = 7", False),
        ("create temp table ids as select 1", False),
        ("copy (select 1 from users) to stdout", False),
        ("\\copy users to users.csv", False),
        ("set statement_timeout = 0; show all", False),
        ("\\dt", False),
    ],
)
def test_which_statements_write(statement, writes):
    assert level(f'{PSQL} -c "{statement}"') is (Level.CAUTION if writes else Level.CLEAR)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (PSQL, Level.CLEAR),
        (f"pg_dump -h {HOST} shop | psql shop", Level.CLEAR),
        (f"pg_dump shop | {PSQL}", Level.CAUTION),
        (f"date | {PSQL} -c 'select 1'", Level.CLEAR),
        (f"{PSQL} <<EOF\n{UPDATE[1:-1]};\nEOF", Level.CAUTION),
        (f"pg_restore -h {HOST} -d shop shop.dump", Level.CAUTION),
        (f"pg_restore -h {HOST} -d shop --clean shop.dump", Level.DANGER),
        ("pg_restore -d shop production.dump", Level.CLEAR),
        ("dropdb shop_production", Level.DANGER),
        ("psql -c 'drop database shop_production'", Level.DANGER),
        ("dropuser prod", Level.CAUTION),
        (f"mysqldump -h {HOST} shop", Level.CLEAR),
        ("mysqladmin drop shop_prod", Level.DANGER),
        (f"redis-cli -h {HOST} get mode", Level.CLEAR),
        (f"redis-cli -h {HOST} set mode fast", Level.CAUTION),
        (f"echo 'set mode fast' | redis-cli -h {HOST}", Level.CAUTION),
        (f"redis-cli -u rediss://:word@{HOST}:6380/0 flushall", Level.DANGER),
        (f"mongosh mongodb+srv://{HOST}/shop", Level.CLEAR),
        (f"mongosh --tls mongodb://{HOST}/shop --eval 'db.users.find()'", Level.CLEAR),
        (f"mongosh --tls mongodb://{HOST}/shop --eval 'db.users.updateOne(a, b)'", Level.CAUTION),
        (f"mongosh --host {HOST} --eval 'db.users.drop()'", Level.DANGER),
        ("mongosh copy-of-prod.js", Level.CLEAR),
        ("RAILS_ENV=production bundle exec rails db:migrate", Level.CAUTION),
        ("rake db:migrate RAILS_ENV=production", Level.CAUTION),
        ("RAILS_ENV=production rails db:rollback", Level.DANGER),
        ("RAILS_ENV=production rails db:migrate:status assets:precompile", Level.CLEAR),
        ("RAILS_ENV=test rails db:rollback", Level.CLEAR),
        ("python manage.py migrate --settings shop.settings.production", Level.CAUTION),
        ("php artisan migrate:fresh --env=production", Level.DANGER),
        ("npx knex migrate:latest --env production", Level.CAUTION),
        ("NODE_ENV=production npx prisma migrate deploy", Level.CLEAR),
        (f"flyway -url=jdbc:postgresql://{HOST}/shop migrate", Level.CAUTION),
        (f"goose mysql 'app:word@tcp({HOST}:3306)/shop' up", Level.CAUTION),
        ("doppler run -c prod -- prisma migrate deploy", Level.CAUTION),
        (f"ssh bastion {PSQL} -f reset.sql", Level.CLEAR),
    ],
)
def test_other_clients_and_migrations(text, expected):
    stops = judged(text).stopping_findings
    assert (stops[0].level if stops else Level.CLEAR) is expected


def test_only_a_remote_database_is_named():
    assert said(f"psql {LAB_URL} -c {UPDATE}") == ['changes the database "shop" on "db.lab.example.com"']
    assert said(f"psql -h 127.0.0.1 shop -c {UPDATE}") == []
    assert said("dropdb shop") == ["drops a database"]


@pytest.mark.parametrize("variable", ["DATABASE_URL", "DB_SECRET"])
def test_a_url_in_a_variable_counts_and_its_login_is_never_shown(variable, monkeypatch):
    text = f'psql "${variable}" -c {UPDATE}'
    assert level(text, variables={variable: (URL,)}) is Level.CAUTION
    monkeypatch.setenv(variable, URL)
    assert said(text) == [
        f'changes production: the database "shop" on "{HOST}"',
        f'"{HOST}" matches your production patterns.',
    ]


def test_the_name_of_the_variable_that_holds_the_url_counts(monkeypatch):
    monkeypatch.setenv("PROD_URL", LAB_URL)
    monkeypatch.setenv("PROD_USER", "shop")
    assert level(f'psql "$PROD_URL" -c {UPDATE}') is Level.CAUTION
    assert level(f'psql -U "$PROD_USER" {LAB_URL} -c {UPDATE}') is Level.NOTE


@pytest.mark.parametrize(
    "text",
    [
        f'source .env && psql "$DATABASE_URL" -c {DROP}',
        "set -a; . ./.env; set +a; rails db:reset",
        "export $(grep -v '^#' .env | xargs) && rails db:reset",
        f'export $(cat .env | xargs); psql "$DATABASE_URL" -c {DROP}',
        "env $(cat .env) rails db:reset",
        "dotenv -- rails db:reset",
        "npx prisma migrate reset",
        "php artisan migrate:fresh",
        "dbmate drop",
    ],
)
def test_the_projects_env_file(text):
    write({".env": f'# The shop\nexport DATABASE_URL="{URL}"\n'})
    assert level(text) is Level.DANGER
    write({".env": f"# DATABASE_URL={URL}\nDATABASE_URL=postgres://localhost/shop\n"})
    assert level(text) < Level.DANGER


def test_an_env_file_counts_only_where_it_is_loaded(monkeypatch):
    write(
        {
            ".env": f"\ufeffDB={HOST}\r\nDATABASE_URL=postgres://app@${{DB}}/shop\r\n",
            "Gemfile": "gem 'rails'\n",
        }
    )
    assert level("rails db:migrate") is level(f"psql -c {UPDATE}") is Level.CLEAR
    write({"Gemfile": "gem 'dotenv-rails'\n"})
    assert level("rails db:migrate") is Level.CAUTION
    write({".env.test": "DATABASE_URL=postgres://localhost/shop_test\n"})
    assert level("RAILS_ENV=test rails db:migrate") is Level.CLEAR
    monkeypatch.setenv("DATABASE_URL", LAB_URL)
    assert level("rails db:migrate") is Level.NOTE


def test_an_env_file_that_the_paste_names_or_puts_in_place():
    write({"live.env": f"DATABASE_URL={URL}\n"})
    assert level("prisma migrate reset") is Level.CAUTION
    assert level("cp live.env .env && prisma migrate reset") is Level.DANGER
    assert level("dotenv -e live.env -- prisma migrate reset") is Level.DANGER


def test_a_fifo_for_an_env_file():
    os.mkfifo(".env")
    assert level("php artisan migrate") is Level.CLEAR
    assert level("php artisan migrate --env=production") is Level.CAUTION


@pytest.mark.parametrize(
    ("path", "content", "text"),
    [
        ("alembic.ini", f"[alembic]\nsqlalchemy.url = {URL}\n", "alembic upgrade head"),
        ("flyway.conf", f"flyway.url=jdbc:postgresql://{HOST}/shop\n", "flyway migrate"),
        ("~/.pg_service.conf", f"[a]\nhost=a\n[b]\nhost={HOST}\n", f"psql service=b -c {UPDATE}"),
        ("~/.my.cnf", f"[client]\nhost = {HOST}\n", f"mysql -e {UPDATE}"),
    ],
)
def test_a_tools_own_settings(path, content, text):
    assert not judged(text).stop
    write({path: content})
    assert level(text) is Level.CAUTION


@pytest.mark.parametrize("run", ["{} -f job.sql", "{} < job.sql", "cat job.sql | {}", "{} -c '\\i job.sql'"])
@pytest.mark.parametrize(
    ("content", "in_production", "locally"),
    [
        ("--report\nselect 1;\n", Level.CLEAR, Level.CLEAR),
        ("--fix\ninsert into plans values (1);\n", Level.CAUTION, Level.CLEAR),
        ("select 1;\ndrop table users;\n", Level.DANGER, Level.CAUTION),
        ("create function f() returns void as $$ begin delete from t; end $$;", Level.CAUTION, Level.CLEAR),
        ("copy notes (text) from stdin;\na; drop table users;\n\\.\n", Level.CAUTION, Level.CLEAR),
        ("drop table users;\n" * 70_000, Level.CAUTION, Level.NOTE),
    ],
    ids=["read", "write", "loss", "stored code", "data", "too large"],
)
def test_a_file_of_sql_is_read(run, content, in_production, locally):
    write({"job.sql": content})
    assert (level(run.format(PSQL)), level(run.format("psql"))) == (in_production, locally)
    assert check(run.format(PSQL)).level is Level.CLEAR


def test_input_that_is_not_run_is_not_read():
    write({"rows.csv": "drop table users;\n"})
    assert level("psql -c 'copy notes from stdin' < rows.csv") is Level.CLEAR


@pytest.mark.parametrize(
    ("text", "fields"),
    [
        ("shop", None),
        ("postgres://a:5432,b:5432/shop", {"host": "a,b", "database": "shop"}),
        ("postgres://app:p%40ss@[::1]:5432/my%20shop", {"host": "[::1]", "database": "my shop"}),
        ("postgres://app:p@ss/w#rd@db/shop", {"host": "db", "database": "shop"}),
        ("jdbc:sqlserver://db:1433;databaseName=shop;password={a@b;c}", {"host": "db", "database": "shop"}),
        ("Server=db;Initial Catalog=shop;Password=a b", {"host": "db", "database": "shop"}),
        ("host = db dbname='my shop' password=a;b=c", {"host": "db", "database": "my shop"}),
        ("app/word@//db:1521/shop", {"host": "db", "database": "shop"}),
        ("password=word", {}),
    ],
)
def test_connection_strings(text, fields):
    assert parse_connection(text) == fields
