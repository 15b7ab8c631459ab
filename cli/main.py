"""The `gsmodels` command."""

import atexit
import gc
import signal
import sys
from importlib import import_module
from typing import Any

import click

from gsmodels import __version__
from gsmodels.errors import GsmodelsError

# Each is a module beside this one, with a Click command called `command`.
COMMANDS: tuple[str, ...] = (
    "fit",
    "predict",
    "explain",
    "evaluate",
    "genes",
    "signature",
    "export",
    "request",
    "recalibrate",
    "atlas",
    "reproduce",
    "list",
)


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"gsmodels.cli.{cmd_name}").command if cmd_name in COMMANDS else None

    def invoke(self, ctx: click.Context) -> Any:
        # Leaving by exception lets a terminated run clear away what it had staged.
        signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
        # Importing Keras makes a million lasting objects. Searching them for garbage, again and again and
        # once more at exit, would be a fifth of a short command's time.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (GsmodelsError, OSError) as error:
            raise click.ClickException(str(error)) from error


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(__version__, prog_name="gsmodels")
def main() -> None:
    """Predict survival from gene expression, and find the genes that matter."""
