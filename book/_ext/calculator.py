"""Packs the budget's Python for the calculator's page."""

from sphinx.application import Sphinx


def setup(app: Sphinx) -> None:
    pass
