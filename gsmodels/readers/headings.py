"""The column names that files use for ids and annotation, as `name_key` spells them."""


def _keys(text: str) -> tuple[str, ...]:
    return tuple(text.split())


# In each list, the name to prefer comes first.
SYMBOL = _keys(
    "hugosymbol genesymbol genesymbols hgncsymbol symbol genename featurename externalgenename gene genes"
)
GENE_ID = _keys(
    "geneid geneids ensemblid ensemblgeneid ensembl idref probe probeid probeset probesetid targetid feature "
    "featureid hybridizationref compositeelementref entrezgeneid entrezid entrez"
)
SAMPLE = _keys(
    "sample sampleid samplename samples samplebarcode bcrsamplebarcode samplesubmitterid barcode "
    "geoaccession specimen specimenid"
)
PATIENT = _keys(
    "patient patientid patientbarcode bcrpatientbarcode casessubmitterid casesubmitterid submitterid "
    "case caseid subject subjectid participant participantid donor donorid individual individualid targetusi"
)
ANY_ID = frozenset((*SYMBOL, *GENE_ID, *SAMPLE, *PATIENT, "id", "name"))

# Columns of an expression table that are neither a sample nor a gene, though they may hold numbers.
ANNOTATION = frozenset(
    _keys(
        "description genetype genebiotype biotype transcriptid transcriptids chr chrom chromosome start end "
        "strand length efflength effectivelength genelength unnamed0 index age sex gender stage grade batch "
        "codeclass"
    )
)
TOTALS = frozenset(_keys("total totals grandtotal sum mean average median"))
# The rows in which STAR (`N_unmapped`) and HTSeq (`__no_feature`) count reads of no gene.
UNASSIGNED = frozenset(
    _keys(
        "nunmapped nmultimapping nnofeature nambiguous nofeature ambiguous toolowaqual notaligned "
        "alignmentnotunique"
    )
)
