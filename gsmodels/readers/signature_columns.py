"""Which column of a typed signature has its coefficients, and what the other columns say of their signs."""

import re

import numpy as np

from gsmodels.arrays import Bools, Floats
from gsmodels.errors import InputError
from gsmodels.readers.formats.tables import Table
from gsmodels.text.cells import is_missing, is_number, is_text, name_key
from gsmodels.text.ledger import Ledger
from gsmodels.text.messages import a_few, quoted

LAYOUT = "A signature file has the columns gene and coefficient, and one row a gene."
OPTIONAL = ("center", "low", "high", "training_mean", "training_sd")
LOG_RATIO = re.compile(r"(?:log|ln)(?:hr|hazardratio)")
_NOUN = rf"(?:{LOG_RATIO.pattern}|coef(?:f|ficient)?s?|betas?|\u03b2|weights?|estimates?)"
_QUALIFIER = (
    r"(?:cox|lasso|ridge|elasticnet|glmnet|regression|(?:uni|multi)(?:variate|variable)?|model|fit|risk|gene"
    r"|signature|active|final|penali[sz]ed|estimated|parameter|adjusted|values?|min|1se|b)"
)
# Every word of a heading must be known: a `Pearson coefficient` is none. R writes coef(fit) as coef.fit.
COEFFICIENT = re.compile(
    rf"{_QUALIFIER}*{_NOUN}(?:{_NOUN}|{_QUALIFIER})*|coef\w*fit\d*|s[01]|lambda(?:min|1se)"
)
_MAYBE_COEFFICIENT = re.compile(rf"(?!exp|se|std|standard|corr|p).*{_NOUN}")
_NAMELESS = re.compile(r"x?|v?\d|values?|unnamed\d+")  # as R and pandas head a column without a name
_LIMIT = re.compile(r"[\d.,]+ ?%|X[\d.]+\.\.")  # as confint heads its columns
_RATIO = re.compile(r"hr.*|(?!chr).*hr|.*hazard.*|exp.*(?:coef|beta|b).*|or|rr|.*(?:odds|risk)ratio")
_BESIDE_RATIO = re.compile(r"low|upp|high|95[lhu]|(?:ci|_)[lhu]$|\(-|\.\.coef|^(?:95|ci)|\bp\b|pval", re.I)

_OF_RISK = re.compile(
    r"(?:(?P<more>(?:high(?:er)?|increase[ds]?)?risky?|poor(?:er)?|bad|worse|adverse|unfavou?rable|harmful"
    r"|hazard(?:ous)?|detrimental|deleterious|danger(?:ous)?)"
    r"|(?:low(?:er)?|decrease[ds]?|reduce[ds])risk|protect(?:ive|ion|or)?|good|better|favou?rable|beneficial)"
    r"(?:genes?|factors?|prognosis|prognostic|outcome|survival)?"
)
_OF_SIGN = re.compile(r"(?P<more>\+|\+?1(?:\.0)?|pos(?:itive)?|plus)|-|-1(?:\.0)?|neg(?:ative)?|minus")
_OF_CHANGE = re.compile(
    r"(?P<more>up|over|high|increase|long|\u2191).*|(?:down|under|low|decrease|short|\u2193).*"
)
_SIGN_HEADING = re.compile(rf"(?:{_NOUN}|effect|risk)?(?:sign|dir|direction)(?:of(?:{_NOUN}|effect|risk))?")
_OF_LOSS = re.compile(r"low|down|loss|under")


def _leading_numbers(cells: list[str]) -> Floats:
    """The number that each cell begins with, as `0.89 (0.8-1.3)` does; NaN for none."""
    found = (re.match(r"-?\d*[.,]?\d+(?:[eE][-+]?\d+)?", cell.replace("\u2212", "-")) for cell in cells)
    return np.array([float(number[0].replace(",", ".")) if number else np.nan for number in found])


def hazard_ratios(table: Table) -> dict[int, Floats]:
    """The columns that are named for ratios, but not for their limits or inverses."""
    found = {
        at: _leading_numbers(table.columns[at])
        for at, key in enumerate(table.keys)
        if _RATIO.fullmatch(key) and not LOG_RATIO.search(key) and not _BESIDE_RATIO.search(table.names[at])
    }
    return {at: values for at, values in found.items() if (values > 0).any()}


def confidence_limits(table: Table) -> list[Floats]:
    return [
        _leading_numbers(table.columns[at]) for at, name in enumerate(table.names) if _LIMIT.fullmatch(name)
    ]


def _are_logarithms(values: Floats, ratios: Floats) -> bool:
    """Whether they agree as far as two decimals show."""
    with np.errstate(over="ignore"):
        agree = np.isclose(np.exp(values), ratios, rtol=0.006, atol=0.006)
    return bool(agree.any() and agree[np.isfinite(values + ratios)].all())


def _unnamed_coefficients(table: Table, numeric: list[int]) -> list[int]:
    """Logarithms of the ratios beside them, or else numbers without a name and without a rival."""
    nameless = [at for at in numeric if _NAMELESS.fullmatch(table.keys[at])]
    if ratios := hazard_ratios(table):
        values = {at: _leading_numbers(table.columns[at]) for at in numeric}
        signed = [at for at in numeric if at in nameless or (values[at] < 0).any()]
        if found := [at for at in signed if any(_are_logarithms(values[at], of) for of in ratios.values())]:
            return found
        raise InputError(
            f"{table.source} has ratios in its column {quoted(table.names[min(ratios)])}, and no "
            "coefficients. A coefficient is the natural logarithm of a hazard ratio; add a column of those, "
            "named log_hr."
        )

    def is_id(at: int) -> bool:
        cells = table.columns[at]
        is_spare = len(table.names) > 2 or not table.keys[at]
        return (
            is_spare
            and all(map(str.isdecimal, cells))
            and (len(set(cells)) == len(cells) or at not in nameless)
        )

    known = {*map(name_key, OPTIONAL), "centre"}
    rivals = [
        at
        for at in numeric
        if not (is_text(table.columns[at]) or is_id(at) or _LIMIT.fullmatch(table.names[at]))
        and table.keys[at] not in known
    ]
    return rivals if all(at in nameless or table.keys[at] == "b" for at in rivals) else []


def coefficient_column(table: Table, ledger: Ledger) -> int:
    """The column that is shown to hold coefficients. Being the only one with numbers shows nothing."""
    if table.keys.count("coefficient") == 1:
        return table.keys.index("coefficient")
    numeric = [at for at, cells in enumerate(table.columns) if any(map(is_number, cells))]
    # B is SPSS's coefficient, but limma's odds of a change.
    is_spss = not {"expb", "se", "wald"}.isdisjoint(table.keys)
    found = [
        at for at in numeric if COEFFICIENT.fullmatch(table.keys[at]) or (is_spss and table.keys[at] == "b")
    ]
    if found:
        found = [at for at in numeric if at in found or _MAYBE_COEFFICIENT.fullmatch(table.keys[at])]
    elif {"effect", "selected"} <= set(table.keys):
        raise InputError(
            f"{table.source} is a model's table of genes, with no column coefficient. Give the model's "
            "folder, or the signature.csv that `gsmodels signature` writes."
        )
    elif len(found := _unnamed_coefficients(table, numeric)) == 1 and len(table.names) > 2:
        name = table.names[found[0]]
        ledger.note(
            f"Took the signature's coefficients from its column {quoted(name) if name else 'without a name'}."
        )
    if len(found) > 1:
        raise InputError(
            f"{table.source} has several columns that may hold the coefficients "
            f"({a_few(table.names[at] for at in found)}). Name just one of them coefficient."
        )
    if not found:
        raise InputError(
            f"{table.source} has no column coefficient; it has {a_few(table.names, 8)}. {LAYOUT} If one of "
            "these columns holds log hazard ratios, name it coefficient."
        )
    return found[0]


def _sides(cells: list[str], words: re.Pattern[str]) -> Floats:
    """1 or -1 for each cell that is one of these words, and 0 for any other."""
    folded = (re.sub(r"[ _()]|(?<=\w)-", "", re.sub("[\u2212\u2013]", "-", cell.lower())) for cell in cells)
    return np.array(
        [0.0 if not word else 1.0 if word["more"] else -1.0 for word in map(words.fullmatch, folded)]
    )


def direction_columns(table: Table, coefficients: int) -> dict[int, tuple[Floats, bool]]:
    """By column: each row's side, and whether that is surely the sign of its coefficient.

    `Protective` is. `Down` may be in tumours or in survivors, and `positive` may be for risk or for survival.
    """
    found = {}
    for at, (key, cells) in enumerate(zip(table.keys, table.columns, strict=True)):
        if at == coefficients or key == "gene" or "strand" in key or len(table.names) < 3:
            continue
        is_sign = bool(_SIGN_HEADING.fullmatch(key))
        filled = sum(cell == "-" or not is_missing(cell) for cell in cells)
        for words, sure in (_OF_RISK, not _OF_LOSS.search(key)), (_OF_SIGN, is_sign), (_OF_CHANGE, False):
            sides = _sides(cells, words)
            if 2 * np.count_nonzero(sides) > filled and (sure or words is _OF_RISK or set(cells) - {"-", ""}):
                found[at] = sides, sure
                break
        else:
            if (is_sign or "direction" in key) and filled and len(set(cells)) > 1:
                found[at] = np.zeros(len(cells)), False
    return found


def with_signs(
    table: Table, weights: Floats, used: Bools, directions: dict[int, tuple[Floats, bool]], ledger: Ledger
) -> Floats:
    """The coefficients, where the `used` weights may have left their signs to another column."""
    used = used & (weights != 0)
    sure = {at: sides for at, (sides, is_sure) in directions.items() if is_sure}
    unsure = {at: sides for at, (sides, is_sure) in directions.items() if not (is_sure or sure)}
    if not (weights[used] < 0).any():  # beside signed weights, ratios may rightly be those of another fit
        for at, ratios in hazard_ratios(table).items():
            sides = np.nan_to_num(np.sign(ratios - 1))
            if _are_logarithms((weights * np.where(sides < 0, -1, 1))[used], ratios[used]):
                sure[at], unsure = sides, {}
                break
            if not sure and (sides[used] < 0).any():
                unsure[at] = sides

    def stop(at: int, rows: Bools, fault: str) -> InputError:
        row = int(rows.argmax())
        return InputError(
            f"{table.place(row, at)}: {quoted(table.columns[at][row])} {fault}. Give each gene that lowers "
            "the risk a negative coefficient and each other gene a positive one, and delete this column."
        )

    for at, sides in sure.items():
        if (sides[used] < 0).any() and not (weights[used] < 0).any():
            if (silent := used & (sides == 0)).any():
                raise stop(at, silent, "does not say whether the gene raises or lowers the risk")
            weights = np.where(used, weights * sides, weights)
            ledger.note(
                f"The signature's weights have no signs, so its column {quoted(table.names[at])} gave them: "
                f"{(sides[used] < 0).sum()} of {used.sum()} are negative."
            )
        if (against := used & (weights * sides < 0)).any():
            raise stop(at, against, "contradicts the sign of the gene's coefficient")
    for at, sides in unsure.items():
        doubted = used & ((sides < 0) if sides.any() else True)
        if doubted.any() and not (weights[used] < 0).any():
            raise stop(at, doubted, "may mean that the gene lowers the risk, but no weight is negative")
    return weights
