"""The Python behind the calculator's page, without the browser."""

import tomllib
from urllib.parse import parse_qsl

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from underload.capacity.calculator.reply import reply

FLEET = (
    "service=api&replicas=2&max_replicas=4&surge=1&workers=4&via=pgbouncer&pool=sqlalchemy"
    "&service=jobs&workers=8&pool=asyncpg&postgres=&pgbouncer=&max_client_conn=200&format=1"
)


def follow(link):
    return reply({"link": [list(pair) for pair in parse_qsl(link, keep_blank_values=True)]})


def test_bars_show_each_stage_that_adds_connections():
    pooler, server = follow(FLEET)["gauges"]
    assert [(bar["title"], bar["wanted"], bar["margin"]) for bar in pooler["bars"]] == [
        ("Pools full", "120", "80 spare"),
        ("Scaled out", "240", "40 too many"),
        ("In a deploy", "300", "100 too many"),
    ]
    assert pooler["limit"] == 200 / 300
    (bar,) = server["bars"]
    parts = [(part["name"], part["length"]) for part in bar["parts"]]
    assert (parts, bar["over"]) == ([("jobs", 0.8), ("PgBouncer", 0.2)], True)


def test_a_pool_with_no_ceiling_runs_past_the_limit():
    (gauge,) = follow("service=&pool=unpooled&format=1")["gauges"]
    (bar,) = gauge["bars"]
    assert (bar["wanted"], bar["length"], bar["over"]) == ("unbounded", 1, True)
    assert gauge["limit"] < 1


def test_blank_fields_are_assumed_and_stay_out_of_the_file():
    answer = follow(FLEET)
    expected = {
        "service.0.pools.0.max_overflow": "10",
        "service.0.pools.0.via": "pgbouncer",
        "service.1.via": "direct",
        "pgbouncer.pool_mode": "session",
        "postgres.reserved": "3",
    }
    assert expected.items() <= answer["assumed"].items()
    assert "service.0.workers" not in answer["assumed"]
    assert "max_overflow" not in answer["toml"]


def test_a_mistake_names_its_field():
    draft = follow(FLEET)["draft"]
    draft["service"][1]["pools"][0]["max_size"] = "0x10"
    assert reply({"draft": draft})["field"] == "service.1.pools.0.max_size"


def test_a_link_cut_anywhere_is_refused():
    assert all("error" in follow(FLEET[:length]) for length in range(len(FLEET)))


@pytest.mark.parametrize(
    ("link", "message"),
    [
        ("workers=4&service=a&pool=asyncpg", "'workers' twice, or in the wrong place"),
        ("service=a&workers=4&workers=5&pool=asyncpg", "'workers' twice"),
        ("service=a&pool=asyncpg&postgres=&postgres=", "'postgres' twice"),
        ("service=a&pool=asyncpg&postgres=100", "'postgres' twice, or in the wrong place"),
        ("service=a&pool=asyncpg&workers=4", "workers belongs in a [[service]]"),
        ("service=a&__proto__=1&pool=asyncpg", "not a key"),
        ("service=a", "pools must be a list of one or more"),
        ("postgres=", "service must be a list of one or more"),
        ("service=a" + "&pool=asyncpg" * 31, "up to 30 pools"),
        ("service=" + "a" * 20_000, "longer than 20,000 characters"),
    ],
    ids=lambda text: text[:40],
)
def test_a_damaged_link_says_what_is_wrong(link, message):
    assert message in follow(f"{link}&format=1")["error"]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.text(st.characters(exclude_categories=["Cc", "Cs"]) | st.sampled_from('"\\1'), max_size=63)
)
def test_any_name_survives_the_file_and_the_link(name):
    answer = reply(
        {"draft": {"postgres": {}, "service": [{"name": name, "pools": [{"driver": "asyncpg"}]}]}}
    )
    assert tomllib.loads(answer["toml"])["service"][0].get("name", "") == name.strip()
    assert reply({"link": answer["link"]})["verdict"] == answer["verdict"]
    assert answer["draft"]["service"][0]["name"] == name.strip()
