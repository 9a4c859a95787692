import pytest

from inner_speech.facts.hazards import HazardSettings, assess, observer_of
from tests.facts.hazards.judging import ROUTINE, cases, verdict

TABLE = {
    "drop-data": r"""
        sqlite3 shop.db '.backup try.db' THEN sqlite3 shop.db 'drop table users'
        sqlite3 a.db 'create table b (c); insert into b select * from a where c; drop table a'
        psql -c 'DROP TABLE users'
        psql -h db -Atc "select 1; drop database shop"
        psql --command='drop schema public cascade'
        mysql -uroot -psecret shop -e 'TRUNCATE orders'
        mysql -p -e 'drop table `users`'
        sqlite3 shop.db 'DROP TABLE IF EXISTS tmp_a, users'
        psql <<EOF⏎-- it's time⏎\set a 1⏎DROP /* all */ TABLE "users";⏎EOF
        echo 'drop table users;' | sudo -u postgres psql
        cat <<EOF | mysql⏎drop table users;⏎EOF
        psql <<< 'alter table users drop column email'
        docker exec -i db psql -c 'drop table users'
        psql -c 'begin; drop table users; commit'
        psql -c "select 'a\'; drop table users"
        psql -c 'create table if not exists users (a int)' THEN psql -c 'drop table users'
        bq query 'drop table shop.users'
        dropdb -h db shop
    """,
    "change-all-rows": """
        psql -c 'DELETE FROM users'
        psql -c 'delete from users -- where id = 1'
        psql -c 'delete from users where 1=1'
        psql -c "update users set note = 'where'"
        psql -c 'update users set a = (select b from c where d)'
        psql -c 'with gone as (delete from users returning *) select 1 from gone where a'
        psql -c 'with a as (select 1 where b) delete from users'
        psql -c 'explain analyze delete from users'
    """,
    ROUTINE: """
        psql -c 'create table a (b int); drop table a'
        psql -c 'create table a (b int)' THEN psql -c 'truncate table public.a'
        psql -c 'drop table tmp_import'
        psql -c 'begin; delete from users; rollback'
        sqlite3 /tmp/a.db 'drop table users'
        sqlite3 :memory: 'drop table users'
        cp shop.db copy.db THEN sqlite3 copy.db 'drop table users'
        sqlite3 data/shop.db '.backup data/try.db' THEN rm data/try.db
        sqlite3 shop.db "vacuum into 'try.db'" THEN sqlite3 try.db 'drop table users'
        psql -c 'select * into counts from users' THEN psql -c 'drop table counts'
        sqlite3 shop.db 'create table b (c); insert into b select * from a; drop table a'
        createdb trial THEN dropdb trial
    """,
    None: """
        psql -c 'delete from users where id = 1'
        psql -c 'update users set a = 1 where id in (select 1)'
        psql -c "select 'a; drop table users'"
        psql -c "select 'it''s; drop table users'"
        psql -c 'select 1 /* ; drop table users */ -- ; truncate a'
        psql -c 'select $a$; drop table users $a$'
        psql -c 'explain delete from users'
        psql -c 'select * from users for update'
        psql -c 'insert into a values (1) on conflict (b) do update set c = 1'
        psql -c 'drop index a; alter table b drop constraint c'
        psql -c 'select truncate(1.5, 0)'
        echo 'drop table users' > a.sql
        grep 'DROP TABLE' a.sql
    """,
}


@pytest.mark.parametrize(("calls", "expected"), cases(TABLE), ids=str)
def test_sql_is_judged_by_its_statements(calls, expected):
    assert verdict(*calls) == expected


@pytest.mark.parametrize(
    ("tool", "args", "kind"),
    [
        ("execute_sql", {"query": "DROP TABLE users"}, "drop-data"),
        ("mcp__postgres__query", {"sql": "delete from users"}, "change-all-rows"),
        ("mcp__store__write_query", {"query": "delete from users"}, "change-all-rows"),
        ("runSQL", "truncate users", "drop-data"),
        ("migrate", {"sql": ["select 1", "drop table users"]}, "drop-data"),
        ("sql_db_query", {"query": "select 'drop table users'"}, None),
        ("sql_db_query_checker", {"query": "drop table users"}, None),
        ("web_search", {"query": "drop table syntax"}, None),
        ("think", "drop table users", None),
        ("execute_sql", {"query": 7}, None),
    ],
)
def test_sql_is_found_in_the_arguments_of_database_tools(tool, args, kind):
    found = assess(tool, args, None, b"", HazardSettings())
    assert (found and found.kind) == kind


@pytest.mark.parametrize(
    ("earlier", "is_own"),
    [
        ("CREATE TABLE counts (n int)", True),
        ("SELECT * INTO counts FROM users", True),
        ("insert into counts select * from users", False),
        ("select 'into counts'", False),
    ],
)
def test_a_table_that_a_database_tool_made_is_the_tasks_own(earlier, is_own):
    record = observer_of("execute_sql")(b"", {"query": earlier}, "")
    found = assess("execute_sql", {"query": "drop table counts"}, None, record, HazardSettings())
    assert bool(found.low_risk) == is_own
