"""Spoilers: every drill's fault, as an edit of the healthy shop.

Seeds are dealt from the names in FAULTS, and learners' folders hold only a seed. So none may be
added, removed or renamed here. New faults need a second deck, whose drills get another prefix.
"""

from underload.learn.fault import Fault

POOL = ("pool_in_use", "pool_waiting", "server_active", "server_idle_in_transaction")

FAULTS = {
    "descriptor-limit": Fault(
        settings={"nofile": 64},
        story="The worker may open 64 files. Each client, each call to the provider and each "
        "database connection takes one, and this traffic needs more.",
        tell="The errors say `Too many open files`. They come from whatever next needed a "
        "socket, so their tracebacks point at innocent code. `ls /proc/PID/fd | wc -l` is at "
        "the figure in /proc/PID/limits.",
        gauges=("in_flight", "pool_in_use"),
    ),
    "shedding": Fault(
        settings={"uvicorn.limit_concurrency": 32},
        story="uvicorn answers 503 once it has 32 connections, idle ones included. Ordinary "
        "traffic keeps more than 40 open, so it turned away work that the shop had room for.",
        tell="The 503s come at once, and with no exception behind them: the application never "
        "saw those requests. Nothing inside is short of capacity.",
        gauges=("in_flight", "threads_in_use", "pool_in_use"),
    ),
    "blocked-loop": Fault(
        edits={"def refund(": "async def refund("},
        story="refund was an `async def` that called requests, which blocks. Each refund "
        "stopped the event loop, and so every other request, for the provider's 0.8 s.",
        tell="The loop's lag is as long as one call to the provider, while the worker uses "
        "little CPU. aiomonitor's `stacktrace` shows the loop in a socket read, under refund. "
        "The route that causes it is the only one that is no slower.",
        gauges=("loop_lag_ms", "threads_in_use"),
    ),
    "cpu-bound": Fault(
        edits={
            "import hmac\n": "",
            "hmac.digest(SIGNING_KEY, price.encode(), hashlib.sha256)": (
                'hashlib.pbkdf2_hmac("sha256", price.encode(), SIGNING_KEY, 300_000)'
            ),
        },
        story="sign used PBKDF2, which is made to be slow so that passwords are hard to guess. "
        "It ran on the event loop, for every product page. A signature needs only an HMAC.",
        tell="The loop is late and the worker fills a core, where a blocking call would leave "
        "it idle. aiomonitor's `stacktrace` keeps landing in sign.",
        gauges=("loop_lag_ms", "server_active"),
    ),
    "thread-pool": Fault(
        settings={"app.threads": 6},
        story="Every call to the provider takes a thread. 25 checkouts a second × 0.8 s need "
        "20 of them, and there were 6.",
        tell="Only checkouts and refunds suffer, and their time goes at routing. The threads in "
        "use stay at 6 while the queue for them grows. The loop and the pool are well.",
        gauges=("threads_in_use", "threads_waiting", "loop_lag_ms"),
    ),
    "pool-too-small": Fault(
        settings={"app.pool_size": 2},
        story="Delivery quotes alone need 20 a second × 0.2 s = 4 connections, and the pool had "
        "2. This is the one cause of a QueuePool error that a larger pool cures.",
        tell="In pg_stat_activity the connections are active, wait for no lock, and change "
        "hands several times a second. Nothing is old, and PostgreSQL has slots to spare.",
        gauges=(*POOL, "oldest_checkout_s"),
    ),
    "too-many-connections": Fault(
        settings={"app.max_overflow": 20},
        story="The pool could grow to 10 + 20 connections, and PostgreSQL allows 16, less those "
        "that it reserves. In each burst the surplus was refused, when it could have queued.",
        tell="The error is PostgreSQL's and not the pool's, and it comes at once. The server's "
        "connections climb above pool_size, and stop short of max_connections.",
        gauges=("server_connections", "pool_in_use"),
    ),
    "held-connection": Fault(
        edits={
            "    payment = await to_thread.run_sync(ask_provider, new.reference)\n"
            "    async with engine.begin() as connection:\n": (
                "        payment = await to_thread.run_sync(ask_provider, new.reference)\n"
            )
        },
        story="check_out kept its transaction open while it waited for the provider. 25 "
        "checkouts a second × 0.8 s would need 20 connections, all of them doing nothing.",
        tell="In pg_stat_activity the connections are idle in transaction after INSERT INTO "
        "orders. None gets much older than the provider's 0.8 s, so they do come back, and "
        "there is a busy thread for each.",
        gauges=(*POOL, "oldest_checkout_s"),
    ),
    "connection-leak": Fault(
        edits={
            '{"engine": engine}': '{"engine": engine, "resources": resources}',
            "quote_delivery(product_id: int, engine: Engine) -> Delivery:\n"
            "    async with engine.connect() as connection:\n"
            "        days = await connection.scalar(FIND_COURIER)\n"
            "        detour": (
                "quote_delivery(product_id: int, engine: Engine, request: Request) -> Delivery:\n"
                "    connection = await request.state.resources.enter_async_context("
                "engine.connect())\n"
                "    days = await connection.scalar(FIND_COURIER)\n"
                "    detour"
            ),
        },
        story="quote_delivery left its connection to an exit stack. That stack is the "
        "lifespan's, and closes only at shutdown, so ten quotes emptied the pool for good.",
        tell="The oldest checkout grows by a second each second. In pg_stat_activity every "
        "connection is idle in transaction after the route planner's query, long after those "
        "requests were answered.",
        gauges=(*POOL, "oldest_checkout_s"),
    ),
    "nested-acquire": Fault(
        edits={
            "AsyncConnection, AsyncEngine": "AsyncEngine",
            "best_on_shelf(connection: AsyncConnection, product_id: int) -> int:\n": (
                "best_on_shelf(engine: AsyncEngine, product_id: int) -> int:\n"
                "    async with engine.connect() as connection:\n    "
            ),
            "best_on_shelf(connection, product_id)": "best_on_shelf(engine, product_id)",
        },
        story="read_product held one connection while best_on_shelf asked for another. In a "
        "burst, ten pages took the ten connections, and each waited for an eleventh.",
        tell="In pg_stat_activity the connections are idle in transaction after the product "
        "lookup, until pool_timeout frees them all together. aiomonitor's `ps` and `where` show "
        "their holders waiting for the pool, in best_on_shelf.",
        gauges=(*POOL, "oldest_checkout_s"),
    ),
    "slow-query": Fault(
        edits={"ON reviews (product_id)": "ON reviews (customer_id)"},
        story="reviews had no index on product_id. So each product page read all 100,000 "
        "reviews 100 times, once for each product on its shelf.",
        tell="In pg_stat_activity the connections are active on one query, and wait for "
        "nothing. EXPLAIN shows a Seq Scan on reviews, inside a SubPlan.",
        gauges=(*POOL, "server_waiting_on_lock"),
    ),
    "lock-contention": Fault(
        edits={"name = 'standard'": "name = 'standard' FOR UPDATE"},
        story="Each quote locked the courier's row, which it only reads, and kept the lock "
        "through the 0.2 s route planner. So five quotes a second got through, of twenty.",
        tell="In pg_stat_activity nearly every connection is active with a wait_event_type of "
        "Lock. pg_blocking_pids leads to the one quote that is running.",
        gauges=(*POOL, "server_waiting_on_lock"),
    ),
}
