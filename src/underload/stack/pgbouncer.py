"""PgBouncer in front of the lab's PostgreSQL. `shop` may also use its console."""

from underload.stack import programs
from underload.stack.keeper import Command
from underload.stack.service import Service
from underload.stack.settings import Settings, section
from underload.stack.site import LOOPBACK


class PgBouncer(Service):
    refuses_root = True

    def configure(self, settings: Settings) -> Command:
        options = {
            "log_connections": 0,
            "log_disconnections": 0,
            **section(settings, "pgbouncer"),
            "listen_addr": self.site.listen,
            "listen_port": self.port,
            "unix_socket_dir": "",
            "auth_type": "md5",
            "auth_file": self.write("users.txt", f'"shop" "{self.site.password}"\n'),
            "admin_users": "shop",
        }
        # Before 1.21 it behaves as if this were 0, but refuses to start if told so.
        is_off = options.get("max_prepared_statements") == 0
        if is_off and not programs.is_at_least("pgbouncer", "1.21"):
            del options["max_prepared_statements"]
        lines = [
            "[databases]",
            f"shop = host={LOOPBACK} port={self.site.ports['postgres']}",
            "[pgbouncer]",
            *(f"{key} = {int(v) if isinstance(v, bool) else v}" for key, v in options.items()),
        ]
        config = self.write("pgbouncer.ini", "\n".join(lines) + "\n")
        return Command([str(programs.require("pgbouncer")), str(config)])
