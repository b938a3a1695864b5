"""What a chapter tells its reader to type must be accepted."""

import re

import pytest

from underload.lab import catalog
from underload.lab.overrides import resolve
from underload.paths import LABS

pytestmark = pytest.mark.parametrize("name", catalog.names())


@pytest.fixture
def chapter(name):
    return (LABS.parent / "book" / catalog.find(name).part / f"{name}.md").read_text()


def test_its_what_if_settings_are_valid(name, chapter):
    for command in re.findall(r"`([^`\n]*--set [^`]*)`", chapter):
        typed = dict(re.findall(r"--set\s+([\w.]+)=(\S+)", command.replace("…", "8")))
        assert len(resolve(catalog.find(name), typed)) == command.count("--set"), command


def test_it_ends_with_its_exercise(name, chapter):
    assert f"underload start {name} " in chapter.split("## Your turn")[1]
    assert (catalog.find(name).folder / "exercise.py").is_file()
