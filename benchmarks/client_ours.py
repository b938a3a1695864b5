"""One round of the labs' generator, with request ids and body checks. Prints its rate."""

import asyncio
import gc
import sys
import time

import uvloop

from underload.load.flow import Flow, Route
from underload.load.generator import Generator

HEALTH = Route("health", "/health", lambda _, body: body == {"status": "ok"})


async def per_cpu_second(url: str, clients: int, warm_up_s: float, seconds: float) -> float:
    generator = Generator(url)
    flow = Flow(HEALTH, duration=warm_up_s + seconds, timeout=5, clients=clients)
    sending = asyncio.create_task(generator.run([flow]))
    await asyncio.sleep(warm_up_s)
    sent, cpu_s = len(generator.attempts), time.process_time()
    await asyncio.sleep(seconds)
    rate = (len(generator.attempts) - sent) / (time.process_time() - cpu_s)
    await sending
    if failed := next((each for each in generator.attempts if each.cause), None):
        sys.exit(failed.text)
    return rate


if __name__ == "__main__":
    gc.freeze()  # as a lab and `underload load` do
    print(uvloop.run(per_cpu_second(sys.argv[1], int(sys.argv[2]), *map(float, sys.argv[3:]))))
