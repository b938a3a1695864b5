import os

import pytest

from underload.probe import Probe
from underload.probe.failure import describe
from underload.probe.journal_file import JournalFile


def test_the_file_keeps_its_newest_lines_within_its_size(tmp_path):
    file = JournalFile(tmp_path, most_bytes=40)
    for number in range(100):
        file.append(b"%03d\n" % number)
    file.close()
    kept = "".join(path.read_text() for path in sorted(tmp_path.iterdir()))
    assert kept.split() == [f"{number:03}" for number in range(90, 100)]


def test_only_the_files_of_long_dead_workers_are_removed(tmp_path):
    dead, recent, foreign = (tmp_path / f"{name}.jsonl" for name in ("a" * 16, "b" * 16, "orders"))
    for path in (dead, recent, foreign):
        path.touch()
    for path in (dead, foreign):
        os.utime(path, (0, 0))
    JournalFile(tmp_path, most_bytes=40).close()
    assert [path.exists() for path in (dead, recent, foreign)] == [False, True, True]


def test_a_lost_folder_raises_nothing(tmp_path):
    file = JournalFile(tmp_path / "gone", most_bytes=4)
    file.append(b"line\n")
    file.close()
    assert not list(tmp_path.iterdir())


def test_a_url_in_an_error_loses_its_user_and_query():
    error = OSError("404 for 'https://me:hunter2@covers.invalid/a?key=hunter2'. Why?")
    assert describe(error)[1] == "OSError: 404 for 'https://...@covers.invalid/a?...'. Why?"


def test_a_probe_that_would_report_to_nobody_is_refused():
    with pytest.raises(ValueError, match="needs a journal"):
        Probe(None)
