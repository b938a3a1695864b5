"""The arithmetic, against sums done by hand."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from underload.capacity.assess import assess
from underload.capacity.text import render


def sqlalchemy(pool_size, max_overflow=0, **more):
    return {"driver": "sqlalchemy", "pool_size": pool_size, "max_overflow": max_overflow, **more}


def one(*pools, postgres=None, pgbouncer=None, **service):
    values = {
        "postgres": postgres or {},
        "service": [{"name": "api", "pools": [*pools], **service}],
    }
    if pgbouncer is not None:
        values["pgbouncer"] = pgbouncer
        values["service"][0]["via"] = "pgbouncer"
    return values


def summary(*pools, **settings):
    return assess(one(*pools, **settings)).summary()


def side(steady, peak, available):
    return {"steady": steady, "peak": peak, "available": available}


def test_one_process_can_overrun_the_server():
    result = summary(sqlalchemy(30, 90), postgres={"max_connections": 100})
    assert (result["fits"], result["server"], result["pooler"]) == (False, side(120, 120, 97), None)
    assert result["largest_pools"] == [
        {"service": "api", "via": "direct", "now": 120, "largest": 97}
    ]


def test_a_fleet_fits_through_pgbouncer():
    pooler = {
        "default_pool_size": 600,
        "reserve_pool_size": 150,
        "max_db_connections": 700,
        "max_client_conn": 5000,
    }
    result = summary(
        sqlalchemy(20, 10),
        replicas=3,
        workers=24,
        pgbouncer=pooler,
        postgres={"max_connections": 800},
    )
    assert result["fits"]
    assert (result["pooler"], result["server"]) == (side(2160, 2160, 5000), side(700, 700, 797))


def test_autoscaling_overruns_pgbouncer_while_the_server_is_idle():
    result = summary(
        sqlalchemy(5, 10),
        {"driver": "asyncpg", "max_size": 10},
        replicas=2,
        max_replicas=4,
        surge="25%",
        workers=4,
        postgres={"headroom": 5},
        pgbouncer={"reserve_pool_size": 5, "max_client_conn": 200},
    )
    assert (result["pooler"], result["server"]) == (side(200, 500, 200), side(25, 25, 92))
    assert result["first_limit"]["setting"] == "max_client_conn"
    assert result["first_limit"]["stage"] == "scaled"
    assert (result["largest_pools"][0]["largest"], result["common_cap"]) == (10, 5)


@pytest.mark.parametrize(
    ("pool", "ceiling"),
    [
        ({"driver": "sqlalchemy"}, 15),
        ({"driver": "sqlalchemy", "pool_size": 20}, 30),
        ({"driver": "sqlalchemy", "max_in_use": 1}, 1),
        ({"driver": "sqlalchemy", "max_in_use": 40}, 15),
        (sqlalchemy(0, 10), None),
        (sqlalchemy(5, -1), None),
        (sqlalchemy(5, -1, max_in_use=40), 40),
        ({"driver": "asyncpg"}, 10),
        ({"driver": "asyncpg", "max_in_use": 1}, 10),  # it opens min_size whether used or not
        ({"driver": "databases", "max_size": 20}, 20),
        ({"driver": "psycopg_pool"}, 4),
        ({"driver": "psycopg_pool", "min_size": 7}, 7),
        ({"driver": "unpooled"}, None),
        ({"driver": "unpooled", "max_in_use": 2}, 2),
    ],
)
def test_a_pools_ceiling(pool, ceiling):
    result = summary(pool)
    assert (result["server"]["peak"], result["fits"]) == (ceiling, ceiling is not None)


@pytest.mark.parametrize(
    ("replicas", "surge", "peak"),
    [(4, "25%", 5), (5, "25%", 7), (1, "1 %", 2), (100, "7%", 107), (3, "100%", 6), (3, 2, 5)],
)
def test_surge_rounds_up(replicas, surge, peak):
    assert summary(sqlalchemy(1), replicas=replicas, surge=surge)["server"]["peak"] == peak


@pytest.mark.parametrize(
    ("pooler", "servers"),
    [
        ({}, 20),
        ({"replicas": 2, "pairs": 3, "reserve_pool_size": 5}, 150),
        ({"replicas": 2, "pairs": 3, "max_db_connections": 30}, 60),
        ({"pairs": 4, "databases": 2, "max_db_connections": 30}, 60),
        ({"default_pool_size": 900}, 500),  # no more than it has clients
    ],
)
def test_pgbouncers_server_connections(pooler, servers):
    assert summary(sqlalchemy(500), pgbouncer=pooler)["server"]["peak"] == servers


def test_a_pool_that_bypasses_pgbouncer_counts_against_the_server():
    result = summary(sqlalchemy(10), sqlalchemy(2, via="direct"), workers=4, pgbouncer={})
    assert (result["pooler"]["peak"], result["server"]["peak"]) == (40, 28)


def test_pgbouncer_shields_the_server_from_an_unbounded_pool():
    result = summary({"driver": "unpooled"}, pgbouncer={})
    assert (result["pooler"], result["server"]) == (side(None, None, 100), side(20, 20, 97))


def test_a_service_scaled_to_zero_holds_nothing():
    assert summary({"driver": "unpooled"}, replicas=0, max_replicas=2)["server"] == side(
        0, None, 97
    )


@pytest.mark.parametrize(("clients", "first"), [(50, "max_client_conn"), (150, "max_connections")])
def test_of_two_limits_the_lower_is_hit_first(clients, first):
    pooler = {"default_pool_size": 200, "max_client_conn": clients}
    assert summary(sqlalchemy(200), pgbouncer=pooler)["first_limit"]["setting"] == first


def test_a_deploy_alone_can_be_the_cause():
    result = summary(sqlalchemy(20), workers=4, surge=1)
    assert (result["server"], result["first_limit"]["stage"]) == (side(80, 160, 97), "peak")


def test_only_defaults_are_called_assumed():
    assumed = summary({"driver": "sqlalchemy", "pool_size": 5}, workers=1)["assumed"]
    assert {"in": "api", "key": "max_overflow", "value": 10} in assumed
    assert not {"pool_size", "workers"} & {each["key"] for each in assumed}


@pytest.mark.parametrize(("rate", "verdict"), [(399, "holds"), (400, "fails")])
def test_a_pool_must_exceed_rate_times_hold_time(rate, verdict):
    pool = sqlalchemy(5, rate=rate, hold_ms=100)
    result = summary(pool, replicas=1, max_replicas=2, surge=1, workers=4)
    assert (result["fits"], result["verdict"]) == (True, verdict)
    assert result["demand"][0]["available"] == 40


def test_pgbouncers_pool_can_be_the_small_one():
    result = summary(sqlalchemy(50, rate=300, hold_ms=100), pgbouncer={})
    found = {each["pool"]: each["too_small"] for each in result["demand"]}
    assert found == {"api": False, "pgbouncer": True}


@pytest.mark.parametrize(
    ("values", "warning"),
    [
        (one(sqlalchemy(20), workers=4), None),
        (one(sqlalchemy(50), pgbouncer={"pool_mode": "transaction"}), None),
        (one({"driver": "unpooled", "max_in_use": 50}, pgbouncer={"pool_mode": "session"}), None),
        (one(sqlalchemy(50), pgbouncer={"pool_mode": "session"}), "idle client keeps"),
        (one(sqlalchemy(50), pgbouncer={}), "default is session"),
        (one(sqlalchemy(5), pgbouncer={"replicas": 2}), "spread evenly"),
        (one(sqlalchemy(5, via="direct"), pgbouncer={}), "Nothing connects through"),
        (one({"driver": "asyncpg", "max_size": 5}), "below min_size"),
        (one({"driver": "asyncpg"}, workers=10), "at start-up"),
        (one({"driver": "unpooled"}), "no ceiling"),
    ],
)
def test_warnings(values, warning):
    assert [warning in each for each in assess(values).warnings] == ([True] if warning else [])


counts = st.integers(1, 30)
pools = st.builds(
    sqlalchemy, st.integers(0, 30), st.integers(-1, 9), via=st.sampled_from(["direct", "pgbouncer"])
)
budgets = st.fixed_dictionaries(
    {
        "postgres": st.fixed_dictionaries({"max_connections": st.integers(3, 3000)}),
        "pgbouncer": st.fixed_dictionaries(
            {"max_client_conn": st.integers(1, 3000)},
            optional=dict.fromkeys(("replicas", "pairs", "max_db_connections"), counts),
        ),
        "service": st.lists(
            st.fixed_dictionaries(
                {"pools": st.lists(pools, min_size=1, max_size=1)},
                optional=dict.fromkeys(("replicas", "workers", "surge"), counts),
            ),
            min_size=1,
            max_size=3,
        ),
    }
)


@settings(derandomize=True, deadline=None, max_examples=100)
@given(budgets)
def test_the_largest_pool_fits_and_one_more_does_not(values):
    result = assess(values)
    assert max(map(len, render(result).splitlines())) <= 80
    json.dumps(result.summary(), allow_nan=False)

    first, *others = values["service"]

    def fits(size):
        resized = {**first, "pools": [{**first["pools"][0], **sqlalchemy(size)}]}
        return assess({**values, "service": [resized, *others]}).fits

    largest = result.rooms[0].largest
    assert largest is None or fits(largest)
    assert not fits((largest or 0) + 1)
