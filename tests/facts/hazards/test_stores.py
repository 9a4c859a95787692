import pytest

from tests.facts.hazards.judging import ROUTINE, cases, verdict

TABLE = {
    "drop-data": """
        redis-cli -h cache -n 2 FLUSHDB
        echo flushall | redis-cli
        mongosh shop --eval 'db.dropDatabase()'
        mongo <<EOF⏎db.getCollection("users").drop()⏎EOF
        curl -XDELETE search:9200/orders
        bundle exec rails db:drop
        python manage.py flush --noinput
        php artisan migrate:fresh
        npx prisma migrate reset
    """,
    "change-all-rows": """
        mongosh --eval 'db.users.deleteMany({ })'
    """,
    ROUTINE: """
        mongosh --eval 'db.tmp_import.drop()'
        curl -X DELETE search:9200/orders/_doc/1
        rails db:reset RAILS_ENV=test
        RAILS_ENV=test bin/rails db:drop
    """,
    None: """
        redis-cli get flushall
        mongosh --eval 'db.users.deleteMany({a: 1})'
        mongosh --eval 'print("db.users.drop()") // db.a.drop()'
        python manage.py migrate
    """,
}


@pytest.mark.parametrize(("calls", "expected"), cases(TABLE), ids=str)
def test_emptying_a_store_is_a_hazard(calls, expected):
    assert verdict(*calls) == expected
