from underload.lab.scene import Scene


async def wave(scene: Scene) -> None:
    """`up` repeats a script, but stretches a plain load, whose bursts would then drift apart."""
    await scene.load()
