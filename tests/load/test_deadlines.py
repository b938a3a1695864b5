import asyncio
import time

from underload.load.deadlines import Deadlines


async def wait_for_ever(deadlines, moment):
    try:
        with deadlines.until(moment):
            await asyncio.Event().wait()
    except TimeoutError:
        return time.monotonic()


def test_each_task_gets_its_whole_time_and_one_that_finished_is_left_alone():
    async def finish_first(deadlines, moment):
        with deadlines.until(moment):
            pass
        await asyncio.sleep(0.05)
        return "undisturbed"

    async def main():
        deadlines, now = Deadlines(), time.monotonic()
        moments = [now + 0.01, now + 0.01, now + 0.03]
        first, *ends = await asyncio.gather(
            finish_first(deadlines, now), *(wait_for_ever(deadlines, each) for each in moments)
        )
        assert first == "undisturbed"
        assert all(end >= moment for end, moment in zip(ends, moments, strict=True))
        assert await wait_for_ever(deadlines, time.monotonic())  # after the timer has lapsed

    asyncio.run(main())


def test_a_cancellation_at_the_deadline_is_not_taken_for_a_timeout():
    async def main():
        deadlines = Deadlines()
        first, second = (asyncio.create_task(wait_for_ever(deadlines, 0)) for _ in range(2))
        await asyncio.sleep(0)
        time.sleep(0.01)
        asyncio.get_running_loop().call_later(0, second.cancel)  # in the same turn as the timer
        await asyncio.wait([first, second])
        assert (first.cancelled(), second.cancelled()) == (False, True)

    asyncio.run(main())
