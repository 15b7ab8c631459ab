"""Writing results without harm to anything else.

A failed or interrupted run leaves earlier output as it was. In a folder, only files that gsmodels wrote and
that are unchanged are replaced, and by one run at a time. A command's inputs are never replaced.
"""

from __future__ import annotations

import errno
import os
import re
import shutil
import tempfile
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from gsmodels.claims import SCRATCH, created, locked
from gsmodels.console import say
from gsmodels.errors import GsmodelsError, InputError, OutputError
from gsmodels.manifest import MANIFEST, digest, files_in_place, read_manifest, write_manifest

if TYPE_CHECKING:
    import pandas as pd

# What a spreadsheet would run as a formula, and text that already looks like our escape for it.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
# The file that describes a model, an evaluation and a reproduction.
_RECORDS = frozenset({"metadata.json", "evaluation.json", "reproduction.json"})
_REMEDIES = {
    **dict.fromkeys((errno.ENOSPC, errno.EDQUOT), "Free some space, or choose another --out."),
    errno.EFBIG: "Raise the limit on file size (ulimit -f), or choose another --out.",
    **dict.fromkeys(
        (errno.EACCES, errno.EPERM, errno.EROFS, errno.ENOTDIR, errno.EEXIST, errno.ENAMETOOLONG),
        "Choose another --out.",
    ),
}


@contextmanager
def _writing(target: Path) -> Iterator[None]:
    """Turn a failure to write into one message. TensorFlow and HDF5 give its cause only as text."""
    try:
        yield
    except GsmodelsError:
        raise
    except Exception as error:
        for code, remedy in _REMEDIES.items():
            if getattr(error, "errno", None) == code or os.strerror(code) in str(error):
                cause = os.strerror(errno.ENOTDIR if code == errno.EEXIST else code).lower()
                raise OutputError(f"Cannot write to {target}: {cause}. {remedy}") from error
        raise


def check_not_an_input(output: Path, *inputs: object) -> None:
    """Refuse to write over an input file, under any name, or over a file inside an input folder."""
    for source in inputs:
        both_exist = isinstance(source, Path) and source.exists() and output.is_file()
        if both_exist and any(map(Path(str(source)).samefile, (output, *output.resolve().parents))):
            raise InputError(f"{output} is an input of this command. Choose another --out.")


@dataclass(frozen=True)
class Output:
    """A run's folder of results.

    Attributes:
        inputs: the files that the run reads, which are never replaced.
        overwrite: whether earlier results may be replaced.
        is_reserved: whether the run holds the folder's lock.
    """

    folder: Path
    inputs: tuple[Path, ...] = ()
    overwrite: bool = False
    is_reserved: bool = False

    @classmethod
    def of(cls, folder: Destination, *, overwrite: bool) -> Output:
        """An `Output` as it is, or a plain one for a path."""
        return folder if isinstance(folder, Output) else cls(Path(folder), (), overwrite)

    @contextmanager
    def reserved(self) -> Iterator[Output]:
        """Keep other runs out of the folder, unless this run does so already."""
        with ExitStack() as stack:
            if not self.is_reserved:
                with _writing(self.folder):
                    stack.enter_context(locked(self.folder))
            yield replace(self, is_reserved=True)


Destination = str | os.PathLike[str] | Output


def _has_contents(folder: Path) -> bool:
    return folder.exists() and not all(entry.name.startswith(SCRATCH) for entry in folder.iterdir())


def _predates_manifests(folder: Path) -> bool:
    """Whether this is output of version 0.1, whose files cannot be told from a user's."""
    records = (folder / name for name in _RECORDS if (folder / name).is_file())
    return not (folder / MANIFEST).exists() and any(b'"gsmodels' in path.read_bytes() for path in records)


def _replaceable(output: Output) -> dict[str, str]:
    """The files that an earlier run wrote in the folder. Refuses if any of them has to stay."""
    folder = output.folder
    if not output.overwrite and _has_contents(folder):
        raise InputError(f"{folder} already exists. Choose another --out, or add --overwrite to replace it.")
    listed = files_in_place(folder)
    for name, checksum in listed.items():
        check_not_an_input(folder / name, *output.inputs)
        if digest(folder / name) != checksum:
            raise InputError(
                f"{folder / name} has changed since gsmodels wrote it, so it is not replaced. Move or delete "
                "it, or choose another --out."
            )
    return listed


def _check_room(output: Output, names: Collection[str], listed: Collection[str]) -> list[str]:
    """Refuse if a user's file is in the way of `names`. Returns those of version 0.1 that are."""
    folder = output.folder
    for name in names:
        for parent in Path(name).parents[:-1]:
            if (folder / parent).is_symlink() or (folder / parent).is_file():
                raise InputError(
                    f"{folder / parent} is not a plain folder. Move it, or choose another --out."
                )
    taken = [name for name in names if name not in listed and os.path.lexists(folder / name)]
    for name in taken:
        check_not_an_input(folder / name, *output.inputs)
    if taken and not _predates_manifests(folder):
        raise InputError(
            f"{folder / taken[0]} is not a file that gsmodels wrote, so it is not replaced. Move or delete "
            "it, or choose another --out."
        )
    return taken


def check_output_folder(
    destination: Destination, *, overwrite: bool = False, marker: str, names: Collection[str] = ()
) -> None:
    """Refuse, before the work starts, a folder that the results could not go to.

    Args:
        overwrite: for a plain path, whether earlier results may be replaced.
        marker: the file by which results of this kind are recognised.
        names: other files that the run is sure to write.
    """
    with Output.of(destination, overwrite=overwrite).reserved() as output, _writing(folder := output.folder):
        if folder.exists() and not folder.is_dir():
            raise InputError(f"{folder} is a file; the output needs a folder. Choose another --out.")
        if _has_contents(folder) and not (folder / marker).is_file() and marker not in read_manifest(folder):
            raise InputError(f"{folder} holds other files (it has no {marker}). Choose another --out.")
        _check_room(output, [marker, *names], _replaceable(output))


def checkpoint_folder(folder: Path) -> Path:
    """A hidden place for a run's unfinished work: beside its output `folder`, or else inside it."""
    folder = folder.resolve()
    if folder.is_dir() and (folder.is_mount() or not os.access(folder.parent, os.W_OK)):
        return folder / f"{SCRATCH}checkpoints"
    return folder.with_name(f".{folder.name}.checkpoints")


def remove_checkpoints(folder: Path) -> None:
    """Delete what runs have left in a `checkpoint_folder`. No user named it, so anything else there stays."""
    for path in folder.glob(f"{SCRATCH}*"):
        shutil.rmtree(path, ignore_errors=True)
    with suppress(OSError):
        for path in folder.glob(f"{'[0-9a-f]' * 40}.npz"):
            path.unlink()
        folder.rmdir()


@contextmanager
def staging_beside(target: Path) -> Iterator[Path]:
    """Yield a hidden scratch folder from which a rename to `target` is atomic."""
    home = target.parent
    with _writing(home), created(home), tempfile.TemporaryDirectory(dir=home, prefix=SCRATCH) as staging:
        yield Path(staging)


@contextmanager
def atomic_folder(
    destination: Destination, *, owned: tuple[str, ...] = (), overwrite: bool = True
) -> Iterator[Path]:
    """Yield an empty folder whose contents take the place of an earlier run's once the block succeeds.

    An existing folder stays where it is, as it may be a mount or a working directory, and keeps what a user
    has put there.

    Args:
        owned: what version 0.1, which listed no files, may have written here. The user is told what remains.
        overwrite: for a plain path, whether earlier results may be replaced.

    Example:
        >>> with atomic_folder(Path("results")) as staged:
        ...     _ = (staged / "scores.csv").write_text("0.7")
        >>> sorted(path.name for path in Path("results").iterdir())
        ['gsmodels.sha256', 'scores.csv']
    """
    output = Output.of(destination, overwrite=overwrite)
    real = output.folder.resolve()
    with (
        _writing(output.folder),
        output.reserved(),
        staging_beside(real / "entry" if real.exists() else real) as staging,
    ):
        new = staging / "new"
        new.mkdir()
        yield new
        written = write_manifest(new)
        if real.exists():
            _replace_contents(output, new, written, owned)
        else:
            new.rename(real)


def _replace_contents(output: Output, new: Path, written: list[str], owned: tuple[str, ...]) -> None:
    folder, listed = output.folder, _replaceable(output)
    if others := _RECORDS & listed.keys() - {*written}:
        raise InputError(f"{folder} holds results of another kind ({min(others)}). Choose another --out.")
    unlisted, old_release = _check_room(output, written, listed), _predates_manifests(folder)
    backup = next(path for n in count(1) if not os.path.lexists(path := folder / f"replaced-{n}"))
    earlier = [name for name in (MANIFEST, *listed) if (folder / name).is_file()]
    moves = [(folder / name, new.with_name("old") / name) for name in earlier]
    moves += [(folder / name, backup / name) for name in unlisted]
    moves += [(new / name, folder / name) for name in (*written, MANIFEST)]
    for name in {*earlier, *unlisted} & {*written, MANIFEST}:
        _keep_permissions(folder / name, new / name)
    with ExitStack() as folders, ExitStack() as undo:
        for source, target in moves:
            folders.enter_context(created(target.parent))
            undo.callback(_move_back, source, target)
            source.rename(target)
        undo.pop_all()
    for emptied in sorted({parent for name in listed for parent in Path(name).parents[:-1]}, reverse=True):
        with suppress(OSError):
            (folder / emptied).rmdir()
    if old_release:
        say(f"{folder} had no checksums, so the files that this run replaces are kept in {backup}.")
        if left := [name for name in owned if (folder / name).is_file() and name not in written]:
            say(f"These are not from this run, and were left in place: {', '.join(left)}.")


def _move_back(source: Path, target: Path) -> None:
    if not os.path.lexists(source):
        target.rename(source)


def _keep_permissions(old: Path, new: Path) -> None:
    with suppress(OSError, AttributeError):  # Not every user or system can set a file's group.
        os.chown(new, -1, old.stat().st_gid)
    if old.is_file():
        shutil.copymode(old, new)


def _is_stream(path: Path) -> bool:
    """Whether `path` is a pipe, a device or an open descriptor, which is written to and never replaced."""
    descriptor = re.fullmatch(r"/dev/std(out|err)|/(dev|proc/self)/fd/\d+", path.as_posix())
    return bool(descriptor) or (path.exists() and not path.is_file())


@contextmanager
def atomic_file(path: Path) -> Iterator[Path]:
    """Yield a path to write, which takes the place and the permissions of `path` once the block succeeds."""
    with _writing(path):
        if path.is_dir():
            raise InputError(f"{path} is a folder; the output needs a file name.")
        if path.exists() and not os.access(path, os.W_OK):
            raise OutputError(f"{path} is read-only. Choose another --out.")
        real, stream = path.resolve(), _is_stream(path)
        if not stream and real.name in files_in_place(real.parent):
            raise InputError(f"{path} is part of the model or results in its folder. Choose another --out.")
        if stream or (real.exists() and not os.access(real.parent, os.W_OK)):
            with tempfile.TemporaryDirectory(prefix=SCRATCH) as scratch:
                yield (staged := Path(scratch, path.name))
                with staged.open("rb") as source, path.open("ab" if stream else "wb") as target:
                    shutil.copyfileobj(source, target)
            return
        with staging_beside(real) as staging:
            yield (staged := staging / real.name)
            _keep_permissions(real, staged)
            staged.replace(real)


def escape_cell(value: object) -> object:
    """Put an apostrophe before text that a spreadsheet would take for a formula.

    Example:
        >>> escape_cell("=1+1"), escape_cell("TP53")
        ("'=1+1", 'TP53')
    """
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def unescape_cell(text: str) -> str:
    """Undo `escape_cell`."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def csv_text(table: pd.DataFrame) -> str:
    """The table as CSV, without its index, and with names that stay text in a spreadsheet."""
    text_columns = table.select_dtypes(exclude=["number", "bool"]).columns
    safe = table.assign(**{name: table[name].map(escape_cell) for name in text_columns})
    return str(safe.rename(columns=escape_cell).to_csv(index=False, lineterminator="\n"))


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write `csv_text(table)` to `path`, whole or not at all."""
    with atomic_file(path) as staged:
        staged.write_text(csv_text(table), encoding="utf-8")
