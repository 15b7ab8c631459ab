"""Messages and progress bars, on standard error."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

Advance = Callable[[float], None]  # moves a progress bar on

# Names from users' files must not be read as markup.
console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def say(*messages: str) -> None:
    for message in messages:
        console.print(message)


@contextmanager
def progress_bar(description: str, total: float, *, show: bool = True) -> Iterator[Advance]:
    """Yield a function that advances a bar by the given amount."""
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
    with Progress(*columns, TimeElapsedColumn(), console=console, disable=not show) as progress:
        task = progress.add_task(description, total=total)
        yield lambda amount: progress.advance(task, amount)
        progress.update(task, completed=total)


@contextmanager
def quiet_libraries() -> Iterator[None]:
    """Hide what TensorFlow writes while it is first imported, which no setting of its own silences."""
    if "keras" in sys.modules or os.environ.get("TF_CPP_MIN_LOG_LEVEL") != "3":
        yield
        return
    original = os.dup(2)
    try:
        with Path(os.devnull).open("w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(original, 2)
        os.close(original)
