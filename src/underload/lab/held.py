"""A lab's stack, held open for a learner to poke at."""

from contextlib import ExitStack
from typing import Any, Self

from underload.errors import UnderloadError, unknown
from underload.lab import catalog
from underload.lab.overrides import resolve
from underload.lab.plan import flows, lasting, plan, variant_of
from underload.lab.session import open_session
from underload.stack.runtime import choose
from underload.stack.settings import Settings


class Output(str):
    """A program's output, which a notebook shows as it was printed."""

    def __repr__(self) -> str:
        return str(self)


class HeldStack:
    """Runs until `close()`, the end of its `with` block, or the end of this process."""

    url: str
    database_url: str  # what the application uses: through PgBouncer, if there is one
    direct_database_url: str

    def __init__(
        self, lab: str, variant: str | None, runtime: str | None, changes: Settings
    ) -> None:
        entry = catalog.find(lab)
        overrides = resolve(entry, changes)
        planned = variant_of(plan(entry, overrides), variant)
        self._lab, self._settings = entry.lab, planned.settings
        self._label = f"{lab} ({planned.variant.name})"
        self._calls = 0
        self.runtime = choose(runtime, print)
        with ExitStack() as opening:
            self._session = opening.enter_context(
                open_session(entry, overrides, self.runtime, print, hold=planned.variant.name)
            )
            self.url, self.database_url, self.direct_database_url = self._session.receive()[
                "answer"
            ]
            self._open: ExitStack | None = opening.pop_all()

    def load(self, seconds: float = 10) -> None:
        """Start the lab's load in the background, and return at once."""
        changes = lasting(self._settings, seconds)
        if not flows(self._lab, {**self._settings, **changes}):
            raise UnderloadError(f"{self._label} has no steady load; send requests to its url.")
        self._call("load", changes)

    def psql(self, statement: str, *, admin: bool = False, via: str = "postgres") -> Output:
        """Run psql as `shop`, or as the superuser. `via` may also be "pgbouncer" or "console"."""
        if via not in (ways := ("postgres", "pgbouncer", "console")):
            raise unknown("way in", via, ways)
        return Output(self._call("psql", statement, admin=admin, via=via))

    def aiomonitor(self, command: str) -> Output:
        """Type a command, such as `stacktrace` or `ps`, at the first worker's aiomonitor."""
        return Output(self._call("aiomonitor", command))

    def log(self, service: str = "app") -> Output:
        return Output(self._call("log", service))

    def close(self) -> None:
        if self._open:
            self._open.close()
            self._open = None

    def _call(self, method: str, *args: Any, **kwargs: Any) -> Any:
        if self._open is None:
            raise UnderloadError(f"The stack of {self._label} has been closed.")
        self._calls += 1
        self._session.send(call=self._calls, method=method, args=args, kwargs=kwargs)
        while (reply := self._session.receive())["call"] != self._calls:
            pass  # the late answer to a call that was interrupted
        if "refusal" in reply:
            raise UnderloadError(reply["refusal"])
        return reply["answer"]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<{self._label}: {f'{self.url}, {self.runtime}' if self._open else 'closed'}>"
