from pathlib import Path
from typing import Any

import click

from gsmodels.fitted.options import FitOptions
from gsmodels.registry import DEFAULT_MODEL, FITTED_MODELS, NETWORKS

from .fit_options import fit_options
from .input_options import cohort_options
from .list_options import list_options
from .outputs import reserve
from .refusals import (
    refuse,
    refuse_beside_list,
    refuse_network_options,
    refuse_unseen_as_missing,
    refuse_unused_prior,
)
from .run_options import worker_options


@click.command("fit")
@click.option("--model", type=click.Choice(list(FITTED_MODELS), case_sensitive=False), default=DEFAULT_MODEL)
@click.option("--out", type=click.Path(path_type=Path), required=True, help="Folder to write the model to.")
@click.option("--overwrite", is_flag=True, help="Replace an earlier model in that folder.")
@cohort_options
@list_options
@fit_options
@worker_options
def command(
    model: str,
    out: Path,
    overwrite: bool,
    cohort_source: dict[str, Any],
    cohorts: Path | None,
    measured_in: Path | None,
    fit_settings: dict[str, Any],
    **where: Any,
) -> None:
    """Fit a model to a cohort, or one model to all the cohorts of --cohorts."""
    refuse_unseen_as_missing()
    if cohorts:
        refuse_beside_list()
    if not fit_settings["resamples"]:
        refuse(where, "runs the refits of --resamples, and there are none")
    if model not in NETWORKS:
        refuse_network_options()
        refuse({"prior", "prior_without"}, f"sets the atlas, which {model} doesn't use")
    refuse_unused_prior(fit_settings)

    import gsmodels
    from gsmodels.console import say
    from gsmodels.data.order import in_content_order
    from gsmodels.fitted.folder import check_destination
    from gsmodels.parallel import Workers
    from gsmodels.readers import cohort_list
    from gsmodels.training.pooled import fit_cohorts, usable_pool

    options, workers = FitOptions(model=model, **fit_settings), Workers(**where)
    listed = cohort_list.read_cohort_list(cohorts, **cohort_source) if cohorts and cohorts.is_file() else {}
    also_read = [value for row in listed.values() for value in row.values()]
    also_read += options.source.files if options.source else ()
    check_destination(output := reserve(out, overwrite, also_read))
    if cohorts:
        joined = usable_pool(
            cohort_list.read_cohorts(cohorts, limit_to=measured_in, **cohort_source), options
        )
        say(*(f"{name}: {note}" for name, part in joined.parts.items() for note in part.notes))
        say(*joined.cohort.notes)
        fitted = fit_cohorts(joined, options, progress=True, workers=workers)
    else:
        cohort = gsmodels.read_cohort(**cohort_source)
        cohort = options.usable(cohort_list.measured_in(cohort, measured_in) if measured_in else cohort)
        say(*cohort.notes)
        cohort = in_content_order(cohort)  # here, so that the fit doesn't hold a second copy
        fitted = gsmodels.fit(cohort, options, progress=True, workers=workers)
    fitted.save(output)
    say(*fitted.sample_notes, *fitted.notes, f"Wrote the model to {out}.")
