"""Signatures as R writes them and as papers print them. The R samples have R 4's layout, with our numbers."""

import numpy as np
import pandas as pd
import pytest

import gsmodels
from gsmodels.data.gene_ids import alias_notes, locate
from gsmodels.errors import InputError
from gsmodels.readers.signature_table import load_signature_table, parse_signature

WANTED = {"TP53": 0.7, "HLA-A": -0.6, "EGFR": 0.8}
COX = """Call:
coxph(formula = y ~ ., data = d)

  n= 100, number of events= 79

           coef exp(coef) se(coef)      z Pr(>|z|)
TP53     0.7000    2.0138   0.1515  4.620 3.84e-06 ***
`HLA-A` -0.6000    0.5488   0.1300 -4.615  < 2e-16 ***
MYC          NA        NA   0.0000     NA       NA
EGFR     0.8000    2.2255   0.4348  1.840   0.0658 .
---
Signif. codes:  0 '***' 0.001 '**' 0.01 '*' 0.05 '.' 0.1 ' ' 1

        exp(coef) exp(-coef) lower .95 upper .95
TP53       2.0138     0.4966    1.4964    2.7100

Wald test            = 59.54  on 4 df,   p=4e-12
"""
LAYOUTS = {
    "write.csv(coef)": '"","x"\n"TP53",0.7\n"`HLA-A`",-0.6\n"EGFR",0.8\n',
    "write.table(coef)": '"x"\n"TP53" 0.7\n"HLA.A" -0.6\n"EGFR" 0.8\n',
    "write.csv(t(coef))": '"","TP53","HLA-A","EGFR"\n"1",0.7,-0.6,0.8\n',
    "print(coef), wrapped": "> coef(fit)\n   TP53 `HLA-A` \n    0.7    -0.6 \n   EGFR \n    0.8 \n",
    "coxph(y ~ x)": "## xTP53 xHLA-A xEGFR\n##   0.7   -0.6   0.8\n",
    "summary": COX,
    "summary's table": "coef\texp(coef)\tse(coef)\tz\tPr(>|z|)\n"
    "TP53\t0.7\t2.01\t0.1\t7\t0\nHLA-A\t-0.6\t0.55\t0.1\t-6\t0\nEGFR\t0.8\t2.23\t0.1\t8\t0\n",
    "glmnet": '4 x 1 sparse Matrix of class "dgCMatrix"\n         1\n'
    "TP53   0.7\nHLA-A -0.6\nMYC    .  \nEGFR   0.8\n",
    "glmnet's table": '"","1","gene"\n"TP53",0.7,"TP53"\n"HLA-A",-0.6,"HLA-A"\n"EGFR",0.8,"EGFR"\n',
    "glmnet's heading": "gene,1\nTP53,0.7\nHLA-A,-0.6\nEGFR,0.8\n",
    "some rows of a frame": '"","Variable","Coef"\n"2","TP53",0.7\n"9","HLA-A",-0.6\n"12","EGFR",0.8\n',
    "values first": "0.7,TP53\n-0.6,HLA-A\n0.8,EGFR\n",
    "broom": "term,estimate,std.error,p.value\nTP53,0.7,0.1,0\nHLA-A,-0.6,0.1,0\nEGFR,0.8,0.1,0\n",
    "genefu": "probe,EntrezGene.ID,HUGO.gene.symbol,group,weight\n"
    "1_at,7157,TP53,a,0.5\n2_at,7157,TP53,a,0.2\n"
    "3_at,3105,HLA-A,b,-0.6\n4_at,1956,EGFR,b,0.8\nNA,60,ACTB,reference,NA\n",
    "print(coef), levels with spaces": "TP53        `HLA-A`  stageStage II \n"
    "           0.7           -0.6           -1.5 \n  gradeGrade 2           EGFR        sexmale \n"
    "           0.3            0.8            0.1 \n",
    "cbind": "              2.5 % 97.5 %\nTP53     0.7    0.5    0.9\n`HLA-A` -0.6   -0.8   -0.4\n"
    "EGFR     0.8    0.1    1.5\ngrade 2  0.3    0.1    0.5\n",
    "cbind, ratios first": "        HR      2.5 % 97.5 %\nTP53  2.01  0.7   0.5    0.9\n"
    "HLA-A 0.55 -0.6  -0.8   -0.4\nEGFR  2.23  0.8   0.1    1.5\n",
    "write.csv(cbind)": '"","","2.5 %","97.5 %"\nTP53,0.7,0.5,0.9\nHLA-A,-0.6,-0.8,-0.4\nEGFR,0.8,0.1,1.5\n',
    "as.data.frame(coef)": '"","coef(fit)"\nTP53,0.7\nHLA-A,-0.6\nEGFR,0.8\n',
    "SPSS": ",B,SE,Wald,df,Sig.,Exp(B)\nTP53,.700,.1,49,1,<.001,2.014\nHLA-A,-.600,.1,36,1,.000,.549\n"
    "stage,,,4,2,.1,\nstage(1),.2,.1,4,1,.04,1.221\nEGFR,.800,.1,64,1,.000,2.226\n",
    "signs by ratios": "gene,weight,HR (CI)\nTP53,0.7,2.01 (1-3)\nHLA-A,0.6,0.55 (0-1)\nEGFR,0.8,2.23\n",
    "signed, and a change": "gene,coef,In tumours\nTP53,0.7,down\nHLA-A,-0.6,up\nEGFR,0.8,up\n",
    "a paper": "No.,Chr,Marker,Description,\N{GREEK SMALL LETTER BETA},HR,lower,upper\n"
    "1,17,TP53,p53,0.7,2.01,1.5,2.7\n"
    "2,6,HLA-A,class I,-0.6,0.55,0.4,0.7\n3,7,EGFR,receptor,0.8,2.23,1.7,2.9\n",
}


@pytest.fixture
def parse(study):
    return lambda text: parse_signature(load_signature_table(study.write("signature.txt", text)))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_gives_the_same_terms(parse, layout):
    table = parse(LAYOUTS[layout])["table"].query("coefficient != 0")
    assert locate(list(WANTED), table["gene"].tolist()).tolist() == [0, 1, 2]
    np.testing.assert_allclose(table["coefficient"], list(WANTED.values()))


@pytest.mark.parametrize(
    "heading", ["Adj. P", "q", "Sig.", "Gini", "Times chosen", "Pearson coefficient", "P of beta", "Anything"]
)
def test_an_unknown_heading_is_never_taken_for_coefficients(parse, heading):
    with pytest.raises(InputError, match="no column coefficient"):
        parse(f"gene,{heading}\nTP53,0.02\nEGFR,-0.3\nMYC,0.1\n")


@pytest.mark.parametrize(
    "words",
    ["Direction,Risk,Protective", "Prognosis,Bad,good", "Group,High-risk,Low-risk", "Sign,+,-", "sign,1,-1"],
)
def test_unsigned_weights_take_their_signs_from_a_plain_direction(parse, words):
    heading, more, less = words.split(",")
    found = parse(f"gene,weight,{heading}\nTP53,0.7,{more}\nHLA-A,0.6,{less}\nEGFR,0.8,{more}\n")
    assert found["table"]["coefficient"].tolist() == list(WANTED.values())
    assert "1 of 3 are negative" in found["notes"][-1]


def test_a_probe_without_a_symbol_keeps_its_weight(parse):
    found = parse("probe,symbol,coefficient\n1_at,TP53,1\n2_at,NA,-1\nM27891_at,NA,2\n4_at,MYC,1\n")
    assert found["table"]["gene"].tolist() == ["TP53", "2_at", "M27891_at", "MYC"]
    assert "from its column 'symbol'" in found["notes"][0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("TP53,1.35\nEGFR,0.78\n", "as hazard ratios do"),
        ("gene,coefficient\nTP53,1.35\nEGFR,1.11\nMYC,2.4\n", "as hazard ratios do"),
        (",exp(coef),lower .95\nTP53,2.0,1.5\nEGFR,0.5,0.4\n", "ratios in its column 'exp(coef)'"),
        (",x\nTP53,#REF!\nEGFR,0.5\nMYC,-0.2\n", "line 2"),
        ("gene,p\nTP53,0.01\nEGFR,0.04\n", "no column coefficient"),
        ("gene,logFC\nTP53,-2\nEGFR,1.4\n", "no column coefficient"),
        ("gene,HR (95% CI),Adj. P\nTP53,0.9 (0.8-1.3),0.01\nEGFR,1.2 (1-2),0.04\n", "ratios in its column"),
        (",gene,FDR\n2,TP53,0.01\n9,EGFR,0.04\n", "no column coefficient"),
        ("gene,logFC,t,B\nTP53,-2.5,-4.1,3.2\nEGFR,1.4,2.2,-0.5\n", "no column coefficient"),
        ("gene,95% CI,\nTP53,0.1,0.3\nEGFR,-0.2,0.4\n", "no column coefficient"),
        ("         2.5 % 97.5 %\nTP53 0.4   0.2    0.8\nEGFR 0.2   0.1    0.4\n", "are hazard ratios"),
        ("gene,weight,Direction\nTP53,0.2,Up\nEGFR,0.1,Down\n", "'Down' may mean"),
        ("gene,weight,Direction\nTP53,0.2,R\nEGFR,0.1,P\n", "may mean"),
        ("gene,weight,With survival\nTP53,0.2,positive\nEGFR,0.1,negative\n", "may mean"),
        ("gene,weight,If low\nTP53,0.2,poor\nEGFR,0.1,good\n", "may mean"),
        ("gene,weight,HR\nTP53,0.2,1.9\nEGFR,0.1,0.4\n", "'0.4' may mean"),
        ("gene,weight,Role\nTP53,0.2,Risk\nEGFR,0.1,Protective\nMYC,0.1,\n", "does not say"),
        ("gene,weight,Role\nTP53,-0.2,Risk\nEGFR,0.1,Protective\n", "contradicts"),
        ("gene,weight,Role,HR\nTP53,0.2,Risk,0.82\nEGFR,0.1,Protective,1.11\n", "contradicts"),
        (",x\nTP53positive,0.5\nMYC,-0.4\n", "made from a gene"),
        (",1,2\nTP53,0.4,0.1\nEGFR,0.5,0.3\n", "several columns"),
        ("gene,coef,HR,low,high\nTP53,0.2,1.6,1.3,2\nEGFR,-0.1,0.7,0.6,0.9\n", "confidence limits"),
        ("gene1,gene2,coefficient\nG1,G2,0.5\nG3,G4,-0.4\n", "pairs of genes"),
        ("up,down,coefficient\nTP53,MYC,0.5\nEGFR,KIT,-0.4\n", "pairs of genes"),
        ("pair,coefficient\nTP53|MYC,0.5\nEGFR|KIT,-0.4\n", "is a pair of genes"),
        ("pair,coefficient\nTP53_MYC,0.5\nEGFR_KIT,-0.4\n", "is a pair of genes"),
        (",x\nTP53,0.5\nMYC,0.1\nTP53:MYC,-0.4\n", "line 4"),
        (",x\nTP53,0.5\nscale(MYC),-0.4\n", "made from a gene"),
        (",x\nTP53high,0.5\nMYC,-0.4\n", "made from a gene"),
    ],
)
def test_what_is_no_coefficient_bound_or_gene_stops(parse, text, message):
    with pytest.raises(InputError) as caught:
        parse(text)
    assert message in str(caught.value)


@pytest.mark.parametrize(
    "text",
    [
        "gene,log_hr\nTP53,1.35\nEGFR,0.78\nMYC,0.9\n",
        "gene,coef,HR\nTP53,1.35,3.86\nEGFR,0.78,2.18\nMYC,0.9,2.46\n",
        "gene,coef,strand\nTP53,0.2,-\nEGFR,0.1,+\nMYC,0.3,+\n",
        "gene,coef,HR,HR.95L\nTP53,0.2,1.5,0.9\nEGFR,0.1,1.3,0.8\nMYC,0.3,1.6,1.1\n",
        "gene,coefficient\nTP53,1\nEGFR,2\nMYC,1\n",
        "gene,coefficient\nTP53,0.2\nEGFR,0.05\nMYC,1.1\n",
        "gene,coefficient,low,high\nTP53,0.2,0,12\nEGFR,-0.3,0,9\nMYC,0.4,0,11\n",
    ],
)
def test_positive_coefficients_and_real_bounds_pass(parse, text):
    found = parse(text)
    assert (len(found["table"]), found["notes"]) == (3, ())


def test_clinical_terms_are_no_genes(parse):
    terms = ["Sex", "RACE", "TNM", "Age", "stageIII", "Tumor grade", "ER", "HER2 status", "T", "CEA"]
    terms += ["sexmale", "SEXMALE", "racewhite", "ERpositive", "tumor_stageiii", "diabetesyes", "agegroupold"]
    genes = ["AGER", "YES1", "armadillo", "ERG", "AR", "HER2", "RP11-12N3.1"]
    found = parse("gene,coefficient\n" + "".join(f"{name},0.1\n" for name in terms + genes))
    assert found["table"]["gene"].tolist() == genes
    assert all(repr(term) in found["notes"][0] for term in terms)
    assert locate(["PLXNA3", "AMACR", "TENM1"], ["Sex", "Race", "TNM"]).tolist() == [-1, -1, -1]


def test_a_name_is_the_gene_that_it_plainly_means_and_each_alias_is_said():
    wanted = ["YAP", "Ki-67", "GATA", "ERBB2", "tp53", "1956"]
    among = ["YY1AP1", "YAP1", "MKI67", "QRSL1", "HER2", "TP53", "EGFR"]
    places = locate(wanted, among)
    assert places.tolist() == [1, 2, -1, 4, 5, 6]
    (note,) = alias_notes(wanted, among, places)
    assert note.endswith("read YAP as YAP1, Ki-67 as MKI67, ERBB2 as HER2.")


def test_a_prediction_names_each_alias_and_refuses_bounds_that_hold_no_value(study):
    typed = pd.DataFrame({"gene": ["p53", "MYC"], "coefficient": [0.2, -0.1]})
    _, patients = gsmodels.Signature.of_table(typed).prepare(study.expression)
    assert "read p53 as TP53" in " ".join(patients.notes)
    limits = gsmodels.Signature.of_table(typed.assign(low=[1.3, 0.5], high=[2.0, 0.8]))
    with pytest.raises(InputError, match="24 of 24 logged values lie outside"):
        limits.predict(study.expression)
