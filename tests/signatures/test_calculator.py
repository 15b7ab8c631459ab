"""calculator.html in a real browser: against `predict`, and with a user's slips."""

import html
import json
import os
import re
import shutil
import subprocess
import threading
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pandas as pd
import pytest

import gsmodels
from gsmodels.data.levels import known_levels, spelling_patterns

KINDS = ["log", "tpm", "zscore", "ranks", "counts", "counts-panel", "clinical", "sparse", "many"]
EXAMPLE, CLEAR = ["#example", None], ["[type=reset]", None]
# Follows each story on a cleared page, at a phone's size, and leaves what is then shown as its own text.
USER = """<pre></pre><script>
const stories = STORIES, results = {};
for (const kind in stories) {
  const frame = document.createElement("iframe");
  Object.assign(frame, { src: `${kind}.html`, width: 360, height: 640 });
  frame.onload = () => {
    const page = frame.contentDocument, text = id => page.getElementById(id).textContent;
    const all = selector => [...page.querySelectorAll(selector)];
    const follow = steps => {
      page.forms[0].reset();
      for (const [name, value] of steps) {
        if (value === null) { page.querySelector(name).click(); continue; }
        const field = page.forms[0].elements[name];
        field.value = value;
        field.dispatchEvent(new Event("input", { bubbles: true }));
      }
      const box = page.querySelector("#message:not([hidden]), #brief:not([hidden])").getBoundingClientRect();
      return {
        risk: text("risk"), group: text("group"), message: text("message"), remarks: text("remarks"),
        survival: all("#survival td + td").map(cell => cell.textContent), terms: all("#terms tr").length,
        until: page.querySelector(".patient")?.dataset.until,
        marked: all("[aria-invalid=true]").map(field => field.name || field.id),
        hints: Object.fromEntries(all("input").map(field => [field.name, field.nextSibling.textContent])),
        on_screen: box.height > 0 && box.top >= 0 && box.bottom <= 640.5,
        overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
        injected: all("img, label b, td *, #message p *").length,
      };
    };
    results[kind] = {};
    for (const name in stories[kind]) results[kind][name] = follow(stories[kind][name]);
    document.querySelector("pre").textContent = JSON.stringify(results);
  };
  document.documentElement.append(frame);
}
</script>"""


def patients_of(made):
    """Complete patients: ordinary ones, then some that each fail one check."""
    patients = made.new.take(np.arange(8, 19))
    values, genes = patients.expression, np.arange(len(patients.genes))
    values[8] = made.new.expression[10 + genes, genes]  # no gene goes with the others
    values[9] = values[9, ::-1] * 4 + 3
    values[10, np.isin(patients.genes, gsmodels.load(made.folder).schema.genes[0])] *= 1000
    return replace(patients, expression=values, covariates=patients.covariates.fillna("b"))


def values_of(patients, row):
    clinical = pd.concat([patients.covariates, patients.strata], axis=1).iloc[row].to_dict()
    genes = dict(zip(patients.genes, patients.expression[row], strict=True))
    return {name: str(value) for name, value in (clinical | genes).items()}


def column(values, mark="\t"):
    return ["pasted", "\n".join(f"{name}{mark}{value}" for name, value in values.items())]


def without(values, *names):
    return {name: value for name, value in values.items() if name not in names}


def ways_to_give(values):
    """Stories that all end with these values in the form."""
    table, typed = pd.DataFrame([values], index=["P1"]), [list(item) for item in values.items()]
    commas = {name: re.sub(r"^(\d+)\.(\d+)$", r"\1,\2", value) for name, value in values.items()}
    genes, clinical = column(without(values, "age", "site", "centre")), typed[:3]
    texts = {
        "a row": table.to_csv(sep="\t"),
        "a row of a CSV": table.to_csv(index=False, lineterminator="\r\n"),
        "a row from R": table.to_csv(index_label=False, quoting=1),
        "a row with decimal commas": pd.DataFrame([commas]).to_csv(sep=";", index=False),
        "a column of a CSV": table.T.to_csv(),
        "a numbered column": table.T.reset_index().to_csv(quoting=1),
        "a column with quoted decimal commas": pd.Series(commas).to_csv(),
        "other letter case": column(values)[1].swapcase(),
        "other genes too": column({"ACTB": "NA"} | values | {"TP53": "3"})[1],
    }
    return {name: [EXAMPLE, ["pasted", text]] for name, text in texts.items()} | {
        "decimal commas": [column(commas)],
        "spaces": [column(commas, "  ")],
        "colons": [column(values, ": ")],
        "other spellings": [column(values | {"centre": "Ea-st."})],
        "typed": typed,
        "typed with decimal commas": [list(item) for item in commas.items()],
        "clinical values first": [*clinical, genes],
        "clinical values last": [EXAMPLE, genes, *clinical],
        "a gene mended after the example": [EXAMPLE, column(values | {"G2": "n.d."}), ["G2", values["G2"]]],
        "a space in the paste box": [*typed, ["pasted", " "]],
        "a space after a paste": [genes, *clinical, ["pasted", genes[1] + " "]],
        "a stray letter deleted": [*typed, ["pasted", "x"], ["pasted", ""]],
    }


def slips(values):
    """Stories that must give no result, each with the fields that are at fault."""
    whole, clinical = column(values), ["centre", "age", "site"]
    genes = column(without(values, *clinical))
    two = pd.DataFrame([values, values | {"G2": "7"}])
    typed = {"age": ["", "0", "5.2", "130", "624", "-9", "fifty"], "G2": ["", "NA", "5000", "-40", "7 5"]}
    stories = {
        f"{name} {text!r}": ([whole, [name, text]], [name])
        for name, texts in (typed | {"site": [""], "centre": [""]}).items()
        for text in texts
    }
    return stories | {
        "a word for a gene": ([EXAMPLE, column(values | {"G2": "n.d."})], ["G2"]),
        "a misspelt gene": ([EXAMPLE, column(without(values, "G2") | {"G2x": "7"})], ["G2"]),
        "an unknown category": ([EXAMPLE, column(values | {"site": "<b>d</b>"})], ["site"]),
        "a gene twice": ([["pasted", whole[1] + "\nG2\t1.5"]], ["G2"]),
        "three at once": ([column(values | {"age": "624", "site": "", "G2": "5000"})], ["age", "site", "G2"]),
        "the example's clinical values": ([EXAMPLE, genes], clinical),
        "the last patient's clinical values": (
            [
                *([name, values[name]] for name in clinical),
                genes,
                column({"G2": 7} | without(values, "G2", *clinical)),
            ],
            clinical,
        ),
        "two patients in rows": ([EXAMPLE, ["pasted", two.to_csv()]], None),
        "two patients in columns": ([EXAMPLE, ["pasted", two.T.to_csv()]], None),
        "a row with a value too many": ([["pasted", two[:1].to_csv(index=False)[:-1] + ",5"]], None),
        "values without names": ([EXAMPLE, ["pasted", "\n".join(list(values.values())[3:])]], None),
    }


def stories_of(kind, made):
    patients = patients_of(made)
    values = values_of(patients, 0)
    stories = {str(row): [column(values_of(patients, row))] for row in range(len(patients))}
    stories |= {
        "example": [EXAMPLE],
        "example.csv": [["pasted", (made.folder / "example.csv").read_text()]],
        "cleared": [EXAMPLE, CLEAR],
    }
    first, *_ = genes = gsmodels.load(made.folder).schema.genes
    stories["a gene short"] = [EXAMPLE, column(without(values, first))]
    if kind == "clinical":
        stories |= ways_to_give(values) | {name: steps for name, (steps, _) in slips(values).items()}
        stories["example altered"] = [EXAMPLE, ["age", "55"]]
        stories["west"] = [EXAMPLE, ["centre", "west"]]
    if kind == "log":
        means = gsmodels.load(made.folder).table.set_index("gene")
        stories["at odds"] = [column(at_odds(means))]
    if kind == "counts-panel":
        panel = {gene: values[gene] for gene in genes}
        stories["panel alone"] = [column(panel)]
        stories["typed over"] = [column(values_of(patients, 1)), *map(list, panel.items())]
        stories["thousands"] = [column(values | {first: "1,250"})]
    return stories


def at_odds(table):
    """G1 to G4 rise and fall together. Here each is within its range, but G3 goes against the others."""
    scores = pd.Series({"G1": 2.5, "G2": 2.5, "G3": -4.5, "G4": 2.5}).reindex(table.index, fill_value=0)
    return table["training_mean"] + scores * table["training_sd"]


@pytest.fixture(scope="module")
def shown(case, tmp_path_factory):
    """By kind of model and by story, what the page shows in the end. The browser starts once."""
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("chromium is not on PATH")
    folder, requested = tmp_path_factory.mktemp("browser"), set()
    for kind in KINDS:
        shutil.copy(case(kind).folder / "calculator.html", folder / f"{kind}.html")
    stories = json.dumps({kind: stories_of(kind, case(kind)) for kind in KINDS})
    (folder / "index.html").write_text(USER.replace("STORIES", stories.replace("<", "\\u003c")))

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            requested.add(self.path)

    flags = (
        "headless disable-gpu no-first-run disable-background-networking disable-component-update dump-dom"
    )
    flags += " disable-quic disable-sync" + " no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [chromium, *(f"--{flag}" for flag in flags.split()), f"--user-data-dir={folder / 'profile'}"]
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            address = f"http://127.0.0.1:{server.server_port}/"
            dom = subprocess.run([*command, address], capture_output=True, check=True, timeout=120).stdout
        finally:
            server.shutdown()
    assert requested <= {"/", "/favicon.ico", *(f"/{kind}.html" for kind in KINDS)}
    return json.loads(html.unescape(re.search("<pre>(.*?)</pre>", dom.decode())[1]))


def has_no_result(page):
    return not any(page.get(part) for part in ("risk", "group", "survival", "terms", "until"))


@pytest.mark.parametrize("kind", KINDS)
def test_the_calculator_shows_what_predict_gives(shown, case, kind):
    made = case(kind)
    patients = patients_of(made)
    expected = gsmodels.load(made.folder).predict(patients)
    np.testing.assert_allclose(expected.risk, made.model.predict(patients).risk, atol=1e-4)
    assert expected.in_distribution[:8].sum() >= 6
    assert not expected.in_distribution[8:].all()
    for row, allowed in enumerate(expected.in_distribution):
        page = shown[kind][str(row)]
        # A large signature may tolerate one wild gene, but the page takes no log value in the thousands.
        if not allowed or (patients.scale == "log" and patients.expression[row].max() > 100):
            assert has_no_result(page)
            assert page["marked"]
            assert re.match(r"No result\. \S+.*: (Far outside|With the other genes)", page["message"])
            continue
        assert float(page["risk"]) == pytest.approx(expected.risk[row], abs=1e-4)
        survival = [float(text[:-1]) / 100 if text.endswith("%") else np.nan for text in page["survival"]]
        np.testing.assert_allclose(survival, expected.survival[row], atol=6e-4)
        assert (page["group"], page["message"], page["marked"]) == (expected.risk_group[row], "", [])


@pytest.mark.parametrize("kind", KINDS)
def test_the_example_and_its_file_give_the_worked_example(shown, case, kind):
    risk = pd.read_csv(case(kind).folder / "example.csv")["contribution"].sum()
    for story in ("example", "example.csv"):
        assert float(shown[kind][story]["risk"]) == pytest.approx(risk, abs=1e-4)
        assert shown[kind][story]["survival"]
    assert has_no_result(shown[kind]["cleared"])
    assert not shown[kind]["cleared"]["marked"]


@pytest.mark.parametrize("kind", KINDS)
def test_a_missing_gene_is_named(shown, case, kind):
    page, gene = shown[kind]["a gene short"], gsmodels.load(case(kind).folder).schema.genes[0]
    assert has_no_result(page)
    assert f"No value for {gene}." in page["message"]
    assert page["marked"] == ["pasted" if kind == "many" else gene]


def test_every_way_to_give_a_patient_gives_that_patient_alone(shown, case):
    pages = shown["clinical"]
    assert "" != pages["0"]["risk"] != pages["example"]["risk"]
    for story in ways_to_give(values_of(patients_of(case("clinical")), 0)):
        assert (pages[story]["message"], pages[story]["risk"]) == ("", pages["0"]["risk"]), story


@pytest.mark.parametrize(
    "levels",
    ["Stage I,Stage III,Stage IIIA,Stage IV", "1,2,3", "G2,G3", "T2,N2", "female,male", "+,-,Wild type"],
)
def test_the_page_is_given_the_spellings_that_predict_takes(levels):
    levels = tuple(levels.split(","))
    patterns = dict(zip(levels, spelling_patterns(levels), strict=True))
    words = ["", "stage ", "Stage_", "FIGO stage ", "grade ", "g", "T", "pT", "over "]
    texts = [word + rank for word in words for rank in ("2", "3", "4.0", "III", "iii.", "3a", "13", "2.5")]
    for text in [*texts, "M", "f", "Fe male", "pos", "negative", "WT", "wild-type", "x"]:
        matched = [level for level, pattern in patterns.items() if re.match(pattern, text, re.IGNORECASE)]
        assert matched == list(known_levels([text], levels).values()), text


def test_a_slip_gives_no_result_and_its_fields_are_marked_and_named(shown, case):
    for story, (_, fields) in slips(values_of(patients_of(case("clinical")), 0)).items():
        page = shown["clinical"][story]
        assert has_no_result(page), story
        assert page["marked"] == fields if fields else page["marked"][0] == "pasted", story
        assert all(name in page["message"] for name in fields or ["Pasted text"]), story
    assert "not in the model: G2x" in shown["clinical"]["a misspelt gene"]["message"]
    assert "decimals or thousands" in shown["counts-panel"]["thousands"]["message"]
    assert "still the example's: centre, site, " in shown["clinical"]["example altered"]["remarks"]


def test_the_gene_that_goes_against_the_others_is_named(shown):
    assert shown["log"]["at odds"]["marked"] == ["G3"]
    assert "G3: With the other genes" in shown["log"]["at odds"]["message"]


def test_the_last_patients_other_genes_tell_no_library_size(shown):
    pages = shown["counts-panel"]
    assert pages["typed over"]["risk"] == pages["panel alone"]["risk"] != pages["0"]["risk"]


@pytest.mark.parametrize("kind", KINDS)
def test_a_phone_shows_the_message_and_names_stay_text(shown, kind):
    for story, page in shown[kind].items():
        assert (page["overflow"], page["injected"]) == (0, 0), story
        assert page["on_screen"] or story == "cleared", story


def test_the_curve_stops_where_one_in_ten_of_its_stratum_were_followed(shown, case):
    train, pages = case("clinical").train, shown["clinical"]
    for story, stratum in (("example", "east"), ("west", "west")):
        followed = train.time[train.strata == stratum] >= float(pages[story]["until"])
        assert 0.08 <= followed.mean() < 0.2


@pytest.mark.parametrize("kind", ["clinical", "tpm", "zscore"])
def test_a_field_shows_the_range_of_most_training_patients(shown, case, kind):
    train, hints = case(kind).train, shown[kind]["example"]["hints"]
    table = pd.DataFrame(train.expression, columns=train.genes).join(train.covariates.filter(["age"]))
    for name, hint in hints.items():
        low, high = map(float, re.fullmatch(r"usually (\S+) to (\S+)", hint).groups())
        assert 0.91 < table[name].dropna().between(low, high).mean() < 1, name
