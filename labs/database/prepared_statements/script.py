"""After the load, look at what the backends hold, and try other clients on the same PgBouncer."""

import json
import sys
from contextlib import AsyncExitStack
from pathlib import Path

from psycopg import AsyncConnection

from underload.lab.scene import Scene

PREPARED = """\
SELECT name, left(statement, 40) AS statement
FROM pg_prepared_statements ORDER BY prepare_time LIMIT 8"""


async def look_at_a_backend(scene: Scene) -> None:
    await scene.load()
    async with AsyncExitStack() as holding:
        if scene.settings["pgbouncer.pool_mode"] == "transaction":
            await _hold_all_but_the_fullest_backend(scene, holding)
        scene.notes["prepared"] = await scene.psql(PREPARED, via="pgbouncer")
    await _try_other_clients(scene)


async def _hold_all_but_the_fullest_backend(scene: Scene, holding: AsyncExitStack) -> None:
    """Statements land on backends by chance, so one of them may have none to show."""
    pools = await scene.pgbouncer("SHOW POOLS")
    statements = {}
    for _ in range(sum(pool["sv_idle"] for pool in pools if pool["database"] == "shop")):
        client = await AsyncConnection.connect(scene.database_url, prepare_threshold=None)
        await holding.enter_async_context(client)
        # This opens a transaction, which keeps its backend from the next client.
        found = await client.execute("SELECT name FROM pg_prepared_statements")
        statements[client] = found.rowcount
    if statements:
        await max(statements, key=statements.__getitem__).commit()


async def _try_other_clients(scene: Scene) -> None:
    program = str(Path(__file__).with_name("clients.py"))
    url = scene.database_url.replace(f":{scene.stack.site.password}", "")  # PGPASSWORD has it
    printed = await scene.run(sys.executable, program, url)
    try:
        scene.notes |= json.loads(printed.splitlines()[-1])
    except (ValueError, IndexError):
        scene.notes["clients failed"] = printed
