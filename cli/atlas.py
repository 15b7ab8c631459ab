from pathlib import Path

import click


@click.command("atlas", short_help="Summarise your cohorts as further sources for the atlas.")
@click.option(
    "--cohorts",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    required=True,
    help="Table of cohorts: name, cancer, expression, clinical and any endpoint, credit or reading option.",
)
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), required=True, help="File to write.")
@click.option("--overwrite", is_flag=True, help="Replace an earlier atlas in that file.")
def command(cohorts: Path, out: Path, overwrite: bool) -> None:
    """Summarise cohorts in one file, which `fit --prior FILE` adds to the built-in atlas.

    The file holds sums over each cohort's patients, and no patient's follow-up or expression values. It
    holds no ids either, except that anyone can tell which TCGA barcodes were among them.
    """
    from gsmodels.console import say
    from gsmodels.reference.atlas_file import check_destination, save_atlas
    from gsmodels.training.atlas import build_atlas

    check_destination(out, overwrite=overwrite)
    atlas = build_atlas(cohorts)
    save_atlas(atlas, out)
    say(*atlas.notes, f"Wrote the atlas to {out}. Use it with `gsmodels fit --prior {out}`.")
    click.echo(repr(atlas))
