"""nginx in front of the application's replicas.

`nginx.NAME` is a directive of the location block, `nginx.upstream.NAME` one of the upstream block,
`nginx.server.NAME` a parameter of each upstream server, and `nginx.http.NAME` and
`nginx.events.NAME` directives of those blocks.
"""

from underload.stack import programs
from underload.stack.app import unix_socket
from underload.stack.keeper import Command
from underload.stack.service import Service
from underload.stack.settings import Settings, config_text, replicas, section
from underload.stack.site import LOOPBACK

DEFAULTS: Settings = {
    "nginx.events.worker_connections": 8192,  # two for each proxied client
    "nginx.proxy_http_version": "1.1",
}

CONFIG = """\
daemon off;
master_process off;
pid nginx.pid;
error_log stderr warn;
events {{ {events} }}
http {{
    log_format brief '"$request" $status $request_time upstream: $upstream_status';
    map $status $failed {{ ~^[23] 0; default 1; }}
    access_log "{log}" brief if=$failed;
    client_body_temp_path body;
    proxy_temp_path proxy;
    fastcgi_temp_path fastcgi;
    uwsgi_temp_path uwsgi;
    scgi_temp_path scgi;
    {http}
    upstream shop {{ {servers} {upstream} }}
    server {{
        listen {listen} backlog=4096;
        location / {{ proxy_pass http://shop; {location} }}
    }}
}}
"""


class Nginx(Service):
    def configure(self, settings: Settings) -> Command:
        settings = {**DEFAULTS, **settings}
        parameters = "".join(f" {k}={v}" for k, v in section(settings, "nginx.server").items())
        servers = [f"app-{number + 1}" for number in range(replicas(settings))]
        location = _directives(settings, "nginx")
        if "nginx.upstream.keepalive" in settings:
            location += ' proxy_set_header Connection "";'
        config = CONFIG.format(
            events=_directives(settings, "nginx.events"),
            log=self.log_file,
            http=_directives(settings, "nginx.http"),
            servers=" ".join(f"server {self._address(s, settings)}{parameters};" for s in servers),
            upstream=_directives(settings, "nginx.upstream"),
            listen=f"{self.site.listen}:{self.port}",
            location=location,
        )
        file = self.write("nginx.conf", config)
        nginx = str(programs.require("nginx"))
        return Command([nginx, "-e", "stderr", "-p", str(self.home), "-c", str(file)])

    def _address(self, replica: str, settings: Settings) -> str:
        if settings.get("socket") == "unix":
            return f'"unix:{unix_socket(self.site, replica)}"'
        return f"{LOOPBACK}:{self.site.ports[replica]}"


def _directives(settings: Settings, prefix: str) -> str:
    found = section(settings, prefix).items()
    return " ".join(f"{name} {config_text(value)};" for name, value in found)
