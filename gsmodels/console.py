"""Messages and progress bars, on standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

# Names from users' files must not be read as markup.
console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def say(message: str) -> None:
    console.print(message)


@contextmanager
def progress_bar(description: str, total: float, *, show: bool = True) -> Iterator[Callable[[float], None]]:
    """Yield a function that advances a bar by the given amount."""
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
    with Progress(*columns, TimeElapsedColumn(), console=console, disable=not show) as progress:
        task = progress.add_task(description, total=total)
        yield lambda amount: progress.advance(task, amount)
        progress.update(task, completed=total)
