"""Each notebook runs in Jupyter, and finds what its text says that it finds."""

import os
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

NOTEBOOKS = Path(__file__).parents[1] / "notebooks"
# These run as one more cell, among the notebook's own variables.
CHECKS = {
    "1-first-model": """
c_index = evaluation.metrics.query("metric == 'c_index'").set_index("model")["value"]
assert c_index["kaplan-meier"] == 0.5 and 0.6 < c_index["auto"] < 0.8, c_index
assert "ridge-cox" in (folder / "results" / "report.html").read_text()
saved = gsmodels.load(folder / "model").predict(cohort, times=[1825])
assert abs(saved.risk - model.predict(cohort).risk).max() < 1e-5
early = cohort.event & (cohort.time < 1825)
assert pd.Series(saved.survival[:, 0]).groupby(early).mean().diff().iloc[-1] < -0.02
""",
    "2-gene-panel": """
block = {gene: place // 5 for place, gene in enumerate(truth.cohort.genes)}
assert len({block[gene] for gene in panel["gene"]} & {block[gene] for gene in truth.planted[0]}) >= 4, panel
curve = evaluation.extras["panel_curve"].set_index(["panel", "size"])["value"]
assert (curve["selected"] > curve["random"] + 0.1).all(), curve
assert curve["selected", 5] > curve["selected", 2] + 0.03, curve
""",
    "3-own-keras-model": """
assert max(history.history["val_concordance"]) > 0.65, history.history
assert (keras.saving.load_model(path)(x[450:]) == model(x[450:])).numpy().all()
c_index = evaluation.metrics.query("metric == 'c_index'").set_index("model")["value"]
assert c_index.iloc[0] > max(0.65, c_index["ridge-cox"] - 0.05), c_index
assert (path.parent / "served" / "1" / "saved_model.pb").is_file()
""",
    "4-export-and-query": """
answer = served.signatures["serving_default"](expression=tf.constant(values))
expected = model.predict(patients, [365, 1825])
np.testing.assert_allclose(answer["risk"], expected.risk, atol=1e-4)
np.testing.assert_allclose(answer["survival"], expected.survival, atol=1e-4)
assert np.isfinite(expected.survival).all(axis=1).tolist() == [True, False]
""",
}


@pytest.fixture(scope="module")
def jupyter(tmp_path_factory):
    """One kernel for all, since each would spend seconds on importing TensorFlow."""
    folder = str(tmp_path_factory.mktemp("notebooks"))
    client = NotebookClient(nbformat.v4.new_notebook(), resources={"metadata": {"path": folder}})
    with client.setup_kernel(env=os.environ | {"TMPDIR": folder}):
        yield client


@pytest.mark.parametrize("path", sorted(NOTEBOOKS.glob("*.ipynb")), ids=lambda path: path.stem)
def test_a_notebook_finds_what_it_says(jupyter, path):
    jupyter.nb, code = nbformat.read(path, 4), nbformat.v4.new_code_cell
    cells = [code("%reset -f"), *jupyter.nb.cells, code(f"import pandas as pd\n{CHECKS[path.stem]}")]
    jupyter.nb.cells = cells
    for index, cell in enumerate(cells):
        jupyter.execute_cell(cell, index)
    assert cells[-2].outputs
