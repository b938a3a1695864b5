import asyncio
import socket

import asyncpg
import httpx
import pytest

import underload


def test_a_held_stack_answers_every_tool_from_inside_a_running_loop(runtime):
    async def poke():
        with underload.up("blocked-loop", runtime=runtime) as stack:
            async with httpx.AsyncClient(base_url=stack.url, trust_env=False) as client:
                assert (await client.get("/products/2")).json()["price_cents"] == 550
            connection = await asyncpg.connect(stack.database_url)
            assert await connection.fetchval("SHOW is_superuser") == "off"
            await connection.close()
            assert "1000" in stack.psql("SELECT count(*) FROM products")
            assert "syntax error" in stack.psql("; echo $HOME")
            with pytest.raises(underload.UnderloadError, match="no service"):
                stack.psql("SHOW POOLS", via="console")
            stack.load(seconds=10)
            assert any("requests.get" in stack.aiomonitor("stacktrace") for _ in range(5))
        with pytest.raises(underload.UnderloadError, match="closed"):
            stack.log()

    asyncio.run(poke())


def test_two_stacks_run_at_once_and_ignore_the_learners_variables(runtime, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as decoy:
        port = decoy.getsockname()[1]
        monkeypatch.setenv("DATABASE_URL", f"postgresql://me@127.0.0.1:{port}/mine")
        monkeypatch.setenv("PGPORT", str(port))
        monkeypatch.setenv("PGSSLMODE", "require")
        for name in ("http_proxy", "HTTP_PROXY", "ALL_PROXY"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{port}")
        with (
            underload.up("blocked-loop", runtime=runtime) as one,
            underload.up("blocked-loop", "fixed", runtime=runtime) as other,
        ):
            one.psql("UPDATE products SET price_cents = 1")
            with httpx.Client(trust_env=False) as client:
                for stack, price in ((one, 1), (other, 525)):
                    assert client.get(f"{stack.url}/products/1").json()["price_cents"] == price
                    assert client.get(f"{stack.url}/payments/a").json()["status"] == "paid"
        decoy.setblocking(False)
        with pytest.raises(BlockingIOError):
            decoy.accept()
