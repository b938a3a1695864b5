import signal
import socket
import sys
import time

from underload.stack.keeper import Command, Keeper
from underload.stack.site import LOOPBACK, reserve_ports

# The worker's memory makes it slow to die, and its socket is closed only after that is freed.
FORKS_AS_IT_STOPS = """
import os, signal, socket, sys, time
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
listener = socket.create_server(("127.0.0.1", int(sys.argv[1])))
ballast = b"x" * 200_000_000
print("listening", flush=True)
signal.sigwait([signal.SIGTERM])
if os.fork() == 0:
    time.sleep(30)
os._exit(0)
"""


def test_the_port_is_free_even_if_a_worker_starts_during_the_stop(tmp_path):
    keeper, log = Keeper(), tmp_path / "log"
    with reserve_ports() as ports:
        port = ports["app-1"]
        keeper.start(Command([sys.executable, "-c", FORKS_AS_IT_STOPS, str(port)]), tmp_path, log)
        try:
            while keeper.is_running() and not log.read_text():
                time.sleep(0.01)
            assert log.read_text() == "listening\n"
        finally:
            keeper.stop(signal.SIGTERM)
        with socket.create_server((LOOPBACK, port)) as successor:
            assert successor.getsockname()[1] == port
