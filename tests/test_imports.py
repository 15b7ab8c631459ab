"""The import graph between files, and the names that the documentation shows."""

import ast
import graphlib
import json
import pkgutil
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SOURCES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in (ROOT / "gsmodels").rglob("*.py")
}
PAGES = [
    ROOT / "README.md",
    ROOT / "CONTRIBUTING.md",
    *ROOT.glob("docs/*.md"),
    *ROOT.glob("notebooks/*.ipynb"),
]


def imported(node):
    """The modules that this code imports when it runs, inside functions too."""
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        names = (f"{node.module}.{alias.name}" for alias in node.names)
        yield from (name if name in SOURCES else node.module for name in names)
    elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from imported(child)


def test_no_files_import_each_other_in_a_cycle():
    # The top level only hands out other modules' names, on demand.
    modules = SOURCES.keys() - {"gsmodels"}
    graph = {name: set(imported(ast.parse(SOURCES[name].read_bytes()))) & modules for name in modules}
    assert {*graphlib.TopologicalSorter(graph).static_order()} == modules


def test_data_statistics_and_the_report_import_without_keras():
    light = [name for name in SOURCES if re.match(r"gsmodels\.(data|readers|stats|report)\b", name)]
    script = f"import sys, {', '.join(light)}; sys.exit('keras' in sys.modules or 'sksurv' in sys.modules)"
    assert subprocess.run([sys.executable, "-P", "-c", script]).returncode == 0


def shown(page):
    """Dotted names, names in imports, and those in the first column of a table headed by a module."""
    text = page.read_text("utf-8")
    if page.suffix == ".ipynb":
        text = "\n".join("".join(cell["source"]) for cell in json.loads(text)["cells"])
    names = set(re.findall(r"(?<![\w/.-])gsmodels(?:\.[A-Za-z_]\w*)+", text)) - {"gsmodels.sha256"}
    for module, listed in re.findall(r"from (gsmodels[\w.]*) import (\([^)]*\)|[\w, ]+)", text):
        names |= {f"{module}.{part.split()[0]}" for part in listed.strip("()").split(",") if part.strip()}
    for head, rows in re.findall(
        r"^\| (?:Function|`(gsmodels\.\w+)`) \|.*\n((?:\|.*\n)+)", text, re.MULTILINE
    ):
        for cell in re.findall(r"^\|([^|]*)", rows, re.MULTILINE):
            names |= {f"{head or 'gsmodels'}.{name}" for name in re.findall(r"`(\w+)\(", cell)}
    return names


def exists(name):
    try:
        pkgutil.resolve_name(name)
    except (ImportError, AttributeError):
        return False
    return True


@pytest.mark.parametrize("page", [page for page in PAGES if page.exists()], ids=lambda page: page.name)
def test_every_name_that_a_page_shows_can_be_imported(page):
    assert [name for name in sorted(shown(page)) if not exists(name)] == []


def test_every_function_and_class_that_a_page_shows_is_at_the_top_level():
    import gsmodels

    keras_side = ("layers", "losses", "models", "callbacks", "saved_models")
    names = {name.split(".")[1] for page in PAGES for name in shown(page) if page.name != "CONTRIBUTING.md"}
    assert names - {*keras_side} <= set(dir(gsmodels))
    assert all(callable(getattr(gsmodels, name)) for name in gsmodels.__all__)


def test_names_are_found_in_prose_code_and_tables():
    expected = {"InputError", "layers.GeneAttention", "losses.MTLRLikelihood", "read_cohort_for"}
    assert {f"gsmodels.{name}" for name in expected} <= shown(ROOT / "docs/api.md")
    assert not exists("gsmodels.layers.Absent")


def test_the_modules_that_earlier_manuals_show_still_have_their_names():
    homes = {
        "data.cohort": "Cohort Patients",
        "errors": "InputError",
        "evaluation.external": "evaluate_model",
        "evaluation.learners": "Learner",
        "evaluation.leave_one_out": "leave_one_cohort_out",
        "evaluation.runner": "Runner",
        "evaluation.validation": "validate",
        "fitted.explanation": "explain",
        "fitted.harmonize": "predict_harmonized",
        "fitted.queries": "pathways",
        "fitted.signature": "Signature",
        "fitted.signature_of": "signature_of",
        "fitted.tissues": "reject_tissues",
        "readers.cohort_list": "measured_in read_cohorts",
        "report.folder": "summary_text write_evaluation write_validation",
        "report.signature_folder": "write_signature",
        "serving.request": "request_body",
        "stats.meta_analysis": "random_effects",
        "training.pooled": "fit_cohorts",
        "training.prediction": "Prediction",
    }
    for module, names in homes.items():
        for name in names.split():
            assert pkgutil.resolve_name(f"gsmodels.{module}.{name}") is pkgutil.resolve_name(
                f"gsmodels.{name}"
            )
