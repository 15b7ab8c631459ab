from pathlib import Path

import pytest

from gsmodels.output import atomic_folder, escape_cell, unescape_cell


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


@pytest.fixture
def earlier(tmp_path):
    for name in ("a", "b", "stale", "mine"):
        (tmp_path / name).write_text("old")
    return tmp_path


def replace_in(folder):
    with atomic_folder(folder, owned=("stale",)) as staged:
        for name in ("a", "b", "c"):
            (staged / name).write_text("new")


def test_the_working_directory_stays_in_place_with_the_users_files(earlier, monkeypatch):
    monkeypatch.chdir(earlier)
    replace_in(Path())
    assert contents(Path()) == {"a": "new", "b": "new", "c": "new", "mine": "old"}


@pytest.mark.parametrize("failing", range(6))
@pytest.mark.parametrize("after_the_move", [False, True])
def test_an_interruption_at_any_move_restores_the_folder(earlier, monkeypatch, failing, after_the_move):
    before, calls, rename = contents(earlier), iter(range(100)), Path.rename

    def interrupted(source, target):
        fails = next(calls) == failing
        if after_the_move or not fails:
            rename(source, target)
        if fails:
            raise KeyboardInterrupt

    monkeypatch.setattr(Path, "rename", interrupted)
    with pytest.raises(KeyboardInterrupt):
        replace_in(earlier)
    assert contents(earlier) == before


@pytest.mark.parametrize("text", ["=1+1", "+x", "-1", "@a", "'=quoted", "'plain", "TP53", ""])
def test_names_survive_escaping_and_never_start_a_formula(text):
    assert not escape_cell(text).startswith(("=", "+", "-", "@"))
    assert unescape_cell(escape_cell(text)) == text
