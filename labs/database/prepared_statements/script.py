"""After the load, look at what the backends hold, and try other clients on the same PgBouncer."""

import json
import sys
from pathlib import Path

from underload.lab.scene import Scene

PREPARED = """\
SELECT name, left(statement, 40) AS statement
FROM pg_prepared_statements ORDER BY prepare_time LIMIT 8"""


async def look_at_a_backend(scene: Scene) -> None:
    await scene.load()
    scene.notes["prepared"] = await scene.psql(PREPARED, via="pgbouncer")
    await _try_other_clients(scene)


async def _try_other_clients(scene: Scene) -> None:
    program = str(Path(__file__).with_name("clients.py"))
    url = scene.database_url.replace(f":{scene.stack.site.password}", "")  # PGPASSWORD has it
    printed = await scene.run(sys.executable, program, url)
    try:
        scene.notes |= json.loads(printed.splitlines()[-1])
    except (ValueError, IndexError):
        scene.notes["clients failed"] = printed
