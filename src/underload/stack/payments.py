"""The shop's payment provider: a slow upstream in a process of its own."""

import sys
from dataclasses import replace

from underload.stack.app import python_environment
from underload.stack.keeper import Command
from underload.stack.service import Service
from underload.stack.settings import Settings, section


class Payments(Service):
    def configure(self, settings: Settings) -> Command:
        argv = [sys.executable, "-m", "shop.payment_provider", self.site.listen, str(self.port)]
        site = replace(self.site, code=self.site.code[-1:])  # no learner's module may shadow ours
        return Command(argv, python_environment(site, section(settings, "payments")))
