import click

from gsmodels.registry import NETWORKS


@click.command("list")
def command() -> None:
    """List the models, baselines, pretrained models, the atlas's cancers and the data sets."""
    from gsmodels import zoo
    from gsmodels.readers.datasets import DATASETS
    from gsmodels.reference.atlas_file import load_atlas
    from gsmodels.reference.cancers import CANCERS
    from gsmodels.registry import BASELINES, atlas_model_name

    sections = {
        "Models": {name: entry[-1] for name, entry in NETWORKS.items() if name not in BASELINES},
        "Baselines": BASELINES,
        "Pretrained models": zoo.titles(),
        "Data sets": DATASETS,
    }
    formatter = click.HelpFormatter(max_width=110)
    for title, entries in sections.items():
        with formatter.section(title):
            formatter.write_dl(list(entries.items()))
    sources = load_atlas().table().groupby("cancer")
    with formatter.section("The atlas: each name for --cancer, its pretrained model, patients and sources"):
        for cancer, own in sources:
            model, names = atlas_model_name(str(cancer)), ", ".join(own["name"])
            formatter.write(f"  {cancer:16}{model:21}{own['patients'].sum():5,}  {names}\n")
        others = ", ".join(cancer for cancer in CANCERS if cancer not in sources.groups)
        formatter.write_text(f"No source yet: {others}.")
    click.echo(formatter.getvalue(), nl=False)
