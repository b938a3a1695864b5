"""The shop's payment provider: a slow upstream in a process of its own."""

import sys

from underload.stack.app import python_environment
from underload.stack.keeper import Command
from underload.stack.service import Service
from underload.stack.settings import Settings, section


class Payments(Service):
    def configure(self, settings: Settings) -> Command:
        argv = [sys.executable, "-m", "shop.payment_provider", self.site.listen, str(self.port)]
        return Command(argv, python_environment(self.site, section(settings, "payments")))
