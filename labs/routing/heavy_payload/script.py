"""Profile the export and time other ways to write it, in a process of their own."""

import json
import sys
from pathlib import Path

from underload.lab.scene import Scene


async def time_other_ways(scene: Scene) -> None:
    printed = await scene.run(sys.executable, str(Path(__file__).with_name("ways.py")))
    try:
        scene.notes |= json.loads(printed.splitlines()[-1])
    except (ValueError, IndexError):
        scene.notes["ways failed"] = printed
