"""One round of Locust's FastHttpUser, which sends no id and checks no body. Prints its rate.

Importing Locust patches the standard library, so this runs only as a process of its own.
"""

import sys
import time

import gevent
from locust import FastHttpUser, task
from locust.env import Environment


class Visitor(FastHttpUser):
    @task
    def health(self) -> None:
        self.client.get("/health")


def per_cpu_second(url: str, clients: int, warm_up_s: float, seconds: float) -> float:
    environment = Environment(user_classes=[Visitor], host=url)
    runner = environment.create_local_runner()
    runner.start(clients, spawn_rate=clients)
    runner.spawning_greenlet.join()
    gevent.sleep(warm_up_s)
    total = environment.stats.total
    sent, cpu_s = total.num_requests, time.process_time()
    gevent.sleep(seconds)
    rate = (total.num_requests - sent) / (time.process_time() - cpu_s)
    if total.num_failures or runner.user_count != clients:
        sys.exit(f"{runner.user_count} users ran, and {total.num_failures} requests failed.")
    runner.quit()
    return rate


if __name__ == "__main__":
    print(per_cpu_second(sys.argv[1], int(sys.argv[2]), *map(float, sys.argv[3:])))
