"""What the run had to work with, and who used the CPU."""

import os
import platform
import time
from collections.abc import Iterable
from importlib.metadata import version
from typing import NamedTuple

import psutil

from underload.record import Machine, Usage
from underload.stack import programs
from underload.stack.stack import Stack

LIBRARIES = ("fastapi", "starlette", "pydantic", "uvicorn", "asyncpg", "sqlalchemy", "psycopg")


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def describe(kinds: Iterable[str]) -> Machine:
    """`kinds` are the services and servers that the lab uses."""
    versions = {"python": platform.python_version()} | {name: version(name) for name in LIBRARIES}
    for kind in kinds:
        if kind in programs.INSTALL:
            versions[kind] = programs.version(kind)
        elif kind not in ("app", "payments"):
            versions[kind] = version(kind)
    system = f"{platform.system()} {platform.machine()}"
    return Machine(cores=usable_cores(), platform=system, versions=versions)


class CpuReading(NamedTuple):
    at: float
    machine_s: float
    generator_s: float
    helpers_s: float  # programs that a script ran
    services_s: dict[str, float]


def read_cpu(stack: Stack) -> CpuReading:
    machine = psutil.cpu_times()
    return CpuReading(
        time.monotonic(),
        machine.user + machine.nice + machine.system + getattr(machine, "steal", 0),
        time.process_time(),
        os.times().children_user + os.times().children_system,
        {kind: sum(s.keeper.cpu_s() for s in group) for kind, group in stack.running.items()},
    )


def foreign_cpu(first: CpuReading, last: CpuReading) -> float:
    """The share of all cores that went to programs other than this run's."""
    before, after = (
        each.machine_s - each.generator_s - each.helpers_s - sum(each.services_s.values())
        for each in (first, last)
    )
    return max(after - before, 0) / (max(last.at - first.at, 0.5) * (os.cpu_count() or 1))


def usage(stack: Stack, first: CpuReading, last: CpuReading) -> dict[str, Usage]:
    found = {}
    for kind, group in stack.running.items():
        processes = [process for service in group for process in service.keeper.processes()]
        found[kind] = Usage(
            cpu_s=max(last.services_s[kind] - first.services_s[kind], 0),
            processes=len(processes),
            rss_mib=sum(process.rss_mib for process in processes),
            pss_mib=sum(process.pss_mib or 0 for process in processes) or None,
            uss_mib=sum(process.uss_mib or 0 for process in processes) or None,
        )
    return found
