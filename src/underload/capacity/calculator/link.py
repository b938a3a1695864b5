"""A budget as the key=value pairs of a link. The page does the percent-encoding.

    service=api&workers=4&pool=sqlalchemy&pool_size=20&postgres=&max_connections=100&format=1

`service`, `pool`, `postgres` and `pgbouncer` each begin a table, and the keys that follow are its
own. `format` comes last, so that a link that was cut short cannot pass for a smaller budget.
"""

from underload.capacity.calculator.draft import SERVERS, Table, settings
from underload.capacity.validate import FORMAT
from underload.errors import UnderloadError

END = ["format", str(FORMAT)]
LONGEST = 20_000


def to_link(values: Table) -> list[list[str]]:
    pairs = []
    for service in values["service"]:
        pairs += _table("service", service, "name")
        for pool in service["pools"]:
            pairs += _table("pool", pool, "driver")
    for name in SERVERS:
        if name in values:
            pairs += _table(name, values[name])
    return [*pairs, END]


def _table(opener: str, table: Table, first: str = "") -> list[list[str]]:
    others = [[key, str(value)] for key, value in settings(table) if key != first]
    return [[opener, table.get(first, "")], *others]


def from_link(pairs: list[list[str]]) -> Table:
    """The draft in a link. Its keys and values are yet to be checked, as a file's would be."""
    if not pairs or pairs[-1] != END:
        raise UnderloadError(f"It should end in &{'='.join(END)}, so it may have been cut short.")
    draft: Table = {"service": []}
    services, table, size = draft["service"], None, 0
    for key, text in pairs[:-1]:
        if (size := size + len(key) + len(text) + 2) > LONGEST:
            raise UnderloadError(f"It is longer than {LONGEST:,} characters.")
        if key == "service":
            table = {"name": text, "pools": []}
            services.append(table)
        elif key == "pool" and services:
            table = {"driver": text}
            services[-1]["pools"].append(table)
        elif key in SERVERS and key not in draft and not text:
            table = draft[key] = {}
        elif table is None or key in table or key in (*SERVERS, "pools"):
            raise UnderloadError(f"It has {key[:40]!r} twice, or in the wrong place.")
        elif not key[:1].isalpha():  # the browser's Python would drop the key "__proto__"
            raise UnderloadError(f"It has {key[:40]!r}, which is not a key.")
        else:
            table[key] = text
    return {"postgres": {}} | draft
