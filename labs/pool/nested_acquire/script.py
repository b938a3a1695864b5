"""Look at the service after its clients have given up, then try it with one more order."""

from underload.lab.scene import Scene

ACTIVITY = r"""
SELECT state, count(*), substring(query FROM '\w+ \w+ \w+') AS last_query,
       max(state_change) - min(state_change) AS stopped_within
FROM pg_stat_activity
WHERE usename = current_user AND pid <> pg_backend_pid()
GROUP BY state, last_query"""


async def look_afterwards(scene: Scene) -> None:
    started = scene.log("app")
    await scene.load()
    scene.notes["lines logged"] = len(scene.log("app").removeprefix(started).splitlines())
    scene.notes["pg_stat_activity"] = await scene.psql(ACTIVITY)
    await scene.send(scene.lab.routes[0])
