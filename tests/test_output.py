import errno
import os
import shutil
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import click
import pandas as pd
import pytest

import gsmodels
from gsmodels import zoo
from gsmodels.claims import locked
from gsmodels.errors import InputError, OutputError
from gsmodels.manifest import MANIFEST, digest
from gsmodels.output import (
    atomic_folder,
    check_not_an_input,
    check_output_folder,
    checkpoint_folder,
    escape_cell,
    staging_beside,
    unescape_cell,
    write_csv,
)

TABLE = pd.DataFrame({"risk": [1]})


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != MANIFEST)
    return {path.relative_to(folder).as_posix(): path.read_text() for path in files}


def fill(folder, names, text):
    for name in names:
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)


def write(folder, names=("a", "b", "figures/c"), text="new", **options):
    with atomic_folder(folder, **options) as staged:
        fill(staged, names, text)


@pytest.fixture
def earlier(tmp_path):
    write(tmp_path / "out", ("a", "b", "stale", "figures/stale", "extra/stale"), "old")
    fill(tmp_path / "out", ("mine", "figures/mine"), "mine")
    return tmp_path / "out"


def test_only_the_earlier_runs_files_go_even_in_the_working_directory(earlier, monkeypatch):
    monkeypatch.chdir(earlier)
    write(Path())
    new = dict.fromkeys(("a", "b", "figures/c"), "new")
    assert contents(Path()) == new | {"mine": "mine", "figures/mine": "mine"}
    assert not Path("extra").exists()


@pytest.mark.parametrize(
    ("name", "message"), [("b", "has changed"), ("stale", "has changed"), ("figures/c", "not a file that")]
)
def test_an_edited_or_foreign_file_is_never_replaced(earlier, name, message):
    fill(earlier, [name], "mine")
    before = contents(earlier)
    with pytest.raises(InputError, match=message):
        check_output_folder(earlier, overwrite=True, marker="a", names=["figures/c"])
    with pytest.raises(InputError, match=message):
        write(earlier)
    assert contents(earlier) == before
    (earlier / name).unlink()
    (earlier / "a").unlink()
    check_output_folder(earlier, overwrite=True, marker="a")


def test_a_manifest_reaches_nothing_outside_its_folder(earlier):
    outside = earlier.parent / "outside"
    outside.write_text("mine")
    (earlier / "link").symlink_to(earlier.parent)
    with (earlier / MANIFEST).open("a") as manifest:
        manifest.writelines(
            f"{digest(outside)}  {name}\n" for name in ("../outside", outside, "link/outside")
        )
    write(earlier)
    assert outside.read_text() == "mine"


def test_results_of_another_kind_stay(tmp_path):
    write(tmp_path, ["metadata.json", "model.keras"])
    with pytest.raises(InputError, match="another kind"):
        write(tmp_path, ["evaluation.json"])


def test_a_folder_without_checksums_is_replaced_and_nothing_is_lost(tmp_path, capsys):
    fill(tmp_path, ("a", "stale", "figures/mine"), "old")
    fill(tmp_path, ["evaluation.json"], record := '{"versions": {"gsmodels": "0.1.0"}}')
    check_output_folder(tmp_path, overwrite=True, marker="evaluation.json")
    write(tmp_path, ("a", "evaluation.json"), owned=("stale", "figures"))
    assert contents(tmp_path) == {
        **dict.fromkeys(("a", "evaluation.json"), "new"),
        **dict.fromkeys(("replaced-1/a", "stale", "figures/mine"), "old"),
        "replaced-1/evaluation.json": record,
    }
    assert "left in place: stale" in capsys.readouterr().err


def test_a_strangers_file_with_the_markers_name_is_not_taken_for_results(tmp_path):
    fill(tmp_path, ["model.keras", "metadata.json"], "mine")
    with pytest.raises(InputError, match="not a file that gsmodels wrote"):
        check_output_folder(tmp_path, overwrite=True, marker="model.keras")


@pytest.mark.parametrize("failing", range(10))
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
        write(earlier)
    assert contents(earlier) == before
    check_output_folder(earlier, overwrite=True, marker="a")


@pytest.fixture
def evaluate(run, write_cohort, tmp_path):
    files = write_cohort(gsmodels.simulate(80, 20).cohort, tmp_path)
    plan = ["--model", "ridge-cox", "--repeats", 1, "--folds", 2, "--no-report"]
    return lambda *more, ok=True: run("evaluate", *files, *plan, *more, ok=ok)


def test_a_command_keeps_its_inputs_whoever_wrote_them(evaluate, tmp_path):
    out = tmp_path / "out"
    evaluate("--out", out)
    fill(out, ["figures/mine.svg"], "mine")
    fill(out, ["genes.csv"], genes := "\n".join(["gene", *gsmodels.simulate(80, 20).cohort.genes[:3]]))
    evaluate("--genes", out / "genes.csv", "--out", out, "--overwrite")
    assert contents(out).items() >= {"figures/mine.svg": "mine", "genes.csv": genes}.items()
    refused = evaluate("--genes", out / "splits.csv", "--out", out, "--overwrite", ok=False)
    assert "splits.csv is an input" in refused.stderr


def test_a_second_run_is_refused_while_the_first_works(evaluate, tmp_path, monkeypatch):
    out, refusals, write_manifest = tmp_path / "new/out", [], gsmodels.output.write_manifest

    def second_run(folder):
        with ThreadPoolExecutor() as pool:
            refusals.append(pool.submit(check_output_folder, out, overwrite=True, marker="a").exception())
        return write_manifest(folder)

    with locked(out):
        assert "Another run is writing" in evaluate("--out", out, "--overwrite", ok=False).stderr
    assert not out.parent.exists()
    monkeypatch.setattr("gsmodels.output.write_manifest", second_run)
    evaluate("--out", out)
    assert "Another run is writing" in str(refusals[0])
    assert [path.name for path in out.parent.iterdir()] == ["out"]


def test_a_folder_that_appears_meanwhile_is_not_replaced_unasked(tmp_path):
    with (
        pytest.raises(InputError, match="already exists"),
        atomic_folder(tmp_path / "out", overwrite=False) as staged,
    ):
        fill(staged, ["a"], "new")
        fill(tmp_path, ["out/a"], "other")
    assert contents(tmp_path) == {"out/a": "other"}


def test_a_killed_run_holds_no_folder(tmp_path):
    script = "from gsmodels.claims import *\nwith locked(Path(sys.argv[1])): os._exit(0)"
    subprocess.run([sys.executable, "-c", script, tmp_path / "out"], check=True)
    write(tmp_path / "out")
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_another_programs_options_are_not_our_inputs(tmp_path):
    @click.command()
    @click.argument("result")
    def theirs(result):
        write_csv(TABLE, Path(result))

    (tmp_path / "a").write_text("old")
    theirs.main([str(tmp_path / "a")], standalone_mode=False)
    assert contents(tmp_path) == {"a": "risk\n1\n"}


def test_a_place_that_cannot_be_written_is_refused_before_the_work(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(OutputError, match=r"Cannot write to .*out: not a directory"):
        check_output_folder(tmp_path / "file/out", overwrite=False, marker="a")


def test_checkpoints_go_inside_a_folder_whose_parent_is_read_only(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "access", lambda path, mode: path != tmp_path.parent)
    checkpoint_folder(tmp_path).mkdir()
    assert checkpoint_folder(tmp_path).parent == tmp_path
    check_output_folder(tmp_path, overwrite=False, marker="a")


def test_a_librarys_own_error_for_a_full_disk_becomes_one_message(tmp_path):
    with pytest.raises(OutputError, match="Free some space"), staging_beside(tmp_path / "new/1"):
        raise RuntimeError(f"variables.data; {os.strerror(errno.ENOSPC)} [Op:SaveV2]")
    assert not any(tmp_path.iterdir())


def test_a_pipe_is_written_to(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        write_csv(TABLE, pipe)
        assert reader.read() == "risk\n1\n"
    assert pipe.is_fifo()


def test_a_redirected_descriptor_is_added_to(tmp_path):
    with (tmp_path / "log").open("a") as log:
        print("before", file=log, flush=True)
        write_csv(TABLE, Path(f"/dev/fd/{log.fileno()}"))
    assert contents(tmp_path) == {"log": "before\nrisk\n1\n"}


def test_replaced_files_keep_their_permissions(earlier):
    for name in ("a", "mine"):
        (earlier / name).chmod(0o600)
    write(earlier)
    write_csv(TABLE, earlier / "mine")
    assert {stat.S_IMODE((earlier / name).stat().st_mode) for name in ("a", "mine")} == {0o600}


def test_a_file_replaces_neither_an_input_by_another_name_nor_part_of_a_folder(earlier):
    (earlier / "alias").hardlink_to(earlier / "mine")
    with pytest.raises(InputError, match="is an input"):
        check_not_an_input(earlier / "alias", earlier / "mine")
    with pytest.raises(InputError, match="is part of"):
        write_csv(TABLE, earlier / "a")


@pytest.mark.parametrize("text", ["=1+1", "+x", "-1", "@a", "'=quoted", "'plain", "TP53", ""])
def test_names_survive_escaping_and_never_start_a_formula(text):
    assert not escape_cell(text).startswith(("=", "+", "-", "@"))
    assert unescape_cell(escape_cell(text)) == text


def test_a_figure_named_after_the_table_replaces_only_an_unchanged_figure(run, tmp_path):
    (tmp_path / "signature.csv").write_text("gene,coefficient\nMKI67,0.4\nESR1,-0.2\n")
    (tmp_path / "values.csv").write_text("gene,A,B\nMKI67,7.1,8.2\nESR1,5.5,9.3\n")
    command = "explain", tmp_path / "signature.csv", "--expression", tmp_path / "values.csv", "--samples", "A"
    command, figure = (*command, "--out", tmp_path / "why.csv", "--plot"), tmp_path / "why.pdf"
    figure.write_text("mine")
    assert "why.pdf is not as gsmodels wrote it" in run(*command, ok=False).stderr
    assert (figure.read_text(), (tmp_path / "why.csv").exists()) == ("mine", False)
    run(*command, figure)
    run(*command)
    figure.write_bytes(annotated := figure.read_bytes() + b"% a comment")
    run(*command, ok=False)
    assert figure.read_bytes() == annotated


def test_only_checkpoints_are_deleted_from_their_folder(evaluate, tmp_path):
    fill(folder := checkpoint_folder(tmp_path / "out"), ["mine.npz"], "mine")
    evaluate("--out", tmp_path / "out")
    assert contents(folder) == {"mine.npz": "mine"}


def test_a_model_that_a_command_reads_is_not_replaced(run, write_cohort, tmp_path):
    model, files = tmp_path / "model", write_cohort(gsmodels.simulate(80, 20).cohort, tmp_path)
    shutil.copytree(zoo.locate("blca-panel"), model)
    for command in (["recalibrate", model], ["fit", "--from", model]):
        assert "is an input" in run(*command, *files, "--out", model, "--overwrite", ok=False).stderr
