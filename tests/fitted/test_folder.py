import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import gsmodels
from gsmodels.errors import InputError
from gsmodels.manifest import MANIFEST, read_manifest

FORMAT_1 = Path(__file__).parents[1] / "formats/1/gaenet"
COHORT = gsmodels.simulate(80, 12).cohort


@pytest.fixture(scope="module")
def model():
    return gsmodels.fit(COHORT, gsmodels.FitOptions("ridge-cox"))


@pytest.fixture
def folder(model, tmp_path):
    model.save(tmp_path / "model")
    return tmp_path / "model"


def change_genes(folder, change):
    metadata = json.loads((folder / "metadata.json").read_text())
    metadata["input"]["genes"] = change(metadata["input"]["genes"])
    (folder / "metadata.json").write_text(json.dumps(metadata))


def test_a_change_to_any_file_is_damage(folder):
    assert {path.name for path in gsmodels.load(folder).files} == set(read_manifest(folder))
    for path in sorted(folder.iterdir()):
        saved = path.read_bytes()
        path.write_bytes(saved.replace(b"1", b"0", 1) if path.suffix == ".csv" else saved[:-9])
        with pytest.raises(InputError, match="damaged"):
            gsmodels.load(folder)
        path.write_bytes(saved)
    change_genes(folder, lambda genes: genes[::-1])
    with pytest.raises(InputError, match=r"metadata\.json is missing or damaged"):
        gsmodels.load(folder)
    (folder / MANIFEST).unlink()
    with pytest.raises(InputError, match=f"{MANIFEST} is missing"):
        gsmodels.load(folder)


def test_a_folder_of_links_with_a_users_notes_opens(folder, tmp_path):
    (links := tmp_path / "links").mkdir()
    for path in folder.iterdir():
        (links / path.name).symlink_to(path)
    (links / "notes.txt").write_text("mine")
    assert len(gsmodels.load(links).gene_table) == 12


def test_a_format_1_folders_files_must_agree(tmp_path):
    folder = shutil.copytree(FORMAT_1, tmp_path / "model")
    change_genes(folder, lambda genes: ["other", *genes[1:]])
    with pytest.raises(InputError, match="damaged"):
        _ = gsmodels.load(folder).gene_table
    change_genes(folder, lambda genes: genes[1:])
    with pytest.raises(InputError, match="damaged"):
        gsmodels.load(folder)


def test_a_format_1_folder_is_kept_when_it_is_replaced(model, tmp_path):
    folder = shutil.copytree(FORMAT_1, tmp_path / "model")
    model.save(folder, overwrite=True)
    assert len(gsmodels.load(folder).gene_table) == 12
    assert gsmodels.load(folder / "replaced-1").gene_table.equals(gsmodels.load(FORMAT_1).gene_table)


def test_fit_replaces_neither_its_gene_list_nor_its_source(folder, run, write_cohort, tmp_path):
    command = ["fit", *write_cohort(COHORT, tmp_path), "--out", folder, "--overwrite"]
    for option in ["--genes", folder / "genes.csv"], ["--from", folder]:
        assert "is an input" in run(*command, *option, ok=False).stderr


def test_an_export_over_the_file_size_limit_gives_one_message(folder, tmp_path):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))"
    script = f"{limit}; from gsmodels.cli.main import main; main()"
    command = [sys.executable, "-BPc", script, "export", folder, "--out", tmp_path / "served"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.stderr.splitlines()[-1].startswith("Error: Cannot write to")
    assert "Traceback" not in result.stderr
    assert not (tmp_path / "served").exists()


def test_a_panels_folder_is_small_and_keeps_every_genes_results(real_names, tmp_path):
    cohort = replace(gsmodels.simulate(100, 6000, planted=3).cohort, genes=real_names(6000))
    cohort.expression[:, 17] = 5
    model = gsmodels.fit(cohort, gsmodels.FitOptions(panel_size=20))
    model.save(tmp_path)
    assert sum(path.stat().st_size for path in tmp_path.iterdir()) < 250_000
    loaded = gsmodels.load(tmp_path)
    pd.testing.assert_frame_equal(loaded.gene_table, model.gene_table, check_exact=True)
    pd.testing.assert_frame_equal(loaded.pathways(), model.pathways())
    stored, exact = (loaded.pathways(each).set_index("pathway")["statistic"] for each in (None, cohort))
    np.testing.assert_allclose(stored, exact[stored.index], atol=0.02)
    (tmp_path / "mine.gmt").write_text(
        "".join("\t".join([f"s{n}", "", *cohort.genes[n::300]]) + "\n" for n in range(300))
    )
    stored, exact = (
        loaded.pathways(each, tmp_path / "mine.gmt").set_index("pathway") for each in (None, cohort)
    )
    assert stored["statistic"].corr(exact["statistic"]) > 0.98
    assert (stored["p"] < 0.05).mean() <= (exact["p"] < 0.05).mean() + 0.02


def test_the_times_of_the_curves_are_no_patients_own(model):
    assert set(model.parts.knots) & set(COHORT.time[COHORT.time > 1000]) <= {
        *range(0, 10_000, 100),
        COHORT.time.max(),
    }


def test_a_note_that_names_samples_is_told_but_not_saved(tmp_path):
    cohort = gsmodels.simulate(120, 200, planted=2, effect=1).cohort
    cohort = replace(cohort.take(np.r_[0:120, 7]), samples=[f"secret{n}" for n in range(121)])
    model = gsmodels.fit(cohort.take(np.r_[0:60, 120]), gsmodels.FitOptions("ridge-cox"))
    for name, each in {"fitted": model, "local": gsmodels.recalibrate(model, cohort)}.items():
        assert "secret" in " ".join(each.sample_notes)
        each.save(tmp_path / name)
        assert not any(b"secret" in path.read_bytes() for path in (tmp_path / name).iterdir())
