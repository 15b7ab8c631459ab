"""What the commands that fit many models share."""

import shlex
from pathlib import Path

import click

from .input_options import Command


class RecordedCommand(click.Command):
    """Keeps its command line in `ctx.meta["command"]`, quoted so that a shell would run it again."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        names = [c.info_name or "" for c in (ctx.parent, ctx) if c and c.parent]
        ctx.meta["command"] = shlex.join(["gsmodels", *names, *args])
        return super().parse_args(ctx, args)


def worker_options(command: Command) -> Command:
    """`jobs` and `dask`."""
    dask = click.option("--dask", metavar="ADDRESS", help="Run folds and resamples on this Dask scheduler.")
    jobs = click.option("--jobs", type=click.IntRange(1), help="Fits at a time.  [default: one a core]")
    return jobs(dask(command))


def run_options(command: Command) -> Command:
    """The options of a long run: `jobs`, `dask`, `out` and `overwrite`."""
    folder = click.Path(file_okay=False, path_type=Path)
    out = click.option("--out", type=folder, required=True, help="Folder for the results.")
    overwrite = click.option("--overwrite", is_flag=True, help="Replace the results already in --out.")
    return worker_options(out(overwrite(command)))
