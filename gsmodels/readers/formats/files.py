"""Opening files, compressed or not, within the limits."""

import bz2
import gzip
import io
import lzma
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from gsmodels.errors import InputError
from gsmodels.readers import limits

_BLOCK = 1 << 18  # small enough for the steps of parsing to stay in the cache


def _only_member(stream: IO[bytes]) -> IO[bytes]:
    archive = zipfile.ZipFile(stream)
    members = [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX/" not in name]
    if len(members) != 1:
        raise InputError(f"{stream.name} holds {len(members)} files. Unpack it, and name the one to read.")
    return archive.open(members[0])


_DECOMPRESSORS: dict[str, Callable[[IO[bytes]], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _only_member,
}
_FORMATS = {".parquet": "parquet", ".pq": "parquet", ".xlsx": "xlsx", ".xlsm": "xlsx", ".h5ad": "h5ad"}
_UNPACK = "Unpack it, and name the table or the GDC folder in it."
_FOREIGN = {
    ".tar": _UNPACK,
    ".tgz": _UNPACK,
    **dict.fromkeys([".xls", ".ods", ".numbers"], "Save it as .xlsx or CSV."),
    **dict.fromkeys([".rds", ".rda", ".rdata"], "Save the table from R with write.csv."),
}


def plain_name(path: Path) -> Path:
    """The file's name without its compression suffix."""
    return Path(path.stem if path.suffix.lower() in _DECOMPRESSORS else path.name)


def format_of(path: Path) -> str:
    """One of parquet, xlsx, h5ad and text, going by the file's name."""
    suffix = plain_name(path).suffix.lower()
    if suffix == ".xls":  # R's users and sequencing services give this name to text, for Excel to open it
        start = first_bytes(path, 512)
        if start.startswith(b"PK\3\4"):
            return "xlsx"
        if b"\0" not in start and not start.lstrip(b"\xef\xbb\xbf \r\n").startswith(b"<"):
            return "text"
    if suffix in _FOREIGN:
        raise InputError(f"{path}: {suffix} files are not read. {_FOREIGN[suffix]}")
    return _FORMATS.get(suffix, "text")


@contextmanager
def reading(path: Path, *failures: type[Exception]) -> Iterator[None]:
    """Report what a library raises for a damaged file as an InputError."""
    failures += (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
    try:
        yield
    except InputError:
        raise
    except UnicodeDecodeError as error:
        raise InputError(
            f"{path} is not UTF-8 text. Save it as UTF-8 (in Excel, 'CSV UTF-8'). If it is compressed, a "
            "workbook or Parquet, give it the name ending of its kind."
        ) from error
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise InputError(f"{path} cannot be opened: {error.strerror}. Check the path.") from error
    except failures as error:
        raise InputError(
            f"{path} is cut off, damaged or not what its name says ({error}). Save or download it again."
        ) from error


@contextmanager
def decompressed(path: Path) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
    """The stored bytes, and what they unpack to."""
    with reading(path), path.open("rb") as stored:
        limits.check_limit(path, path.stat().st_size, limits.MAX_BYTES, "bytes")
        decompress = _DECOMPRESSORS.get(path.suffix.lower())
        with decompress(stored) if decompress else stored as content:
            yield stored, content


def first_bytes(path: Path, count: int) -> bytes:
    with decompressed(path) as (_, content):
        return content.read(count)


@contextmanager
def unpacked(path: Path, limit: int) -> Iterator[IO[bytes]]:
    """The file's content, for formats that are read out of order."""
    with decompressed(path) as (stored, content):
        if content is stored:
            yield stored
            return
        with tempfile.TemporaryFile() as copy:
            while block := content.read(_BLOCK):
                copy.write(block)
                limits.check_limit(path, copy.tell(), limit, "bytes decompressed")
            yield copy


class Lines:
    """A text file's lines, a block of them at a time."""

    def __init__(self, path: Path, stored: IO[bytes], text: IO[str]) -> None:
        self._path, self._stored, self._text = path, stored, text
        self._characters = 0
        self.count = 0

    @property
    def expected_count(self) -> float:
        """How many lines the file has, if the rest is like the part read."""
        return self.count * self._path.stat().st_size / max(self._stored.tell(), 1)

    def __iter__(self) -> Iterator[list[str]]:
        while block := self._text.read(_BLOCK):
            tail = self._text.readline(limits.MAX_LINE_CHARACTERS + 1)
            limits.check_limit(self._path, len(tail), limits.MAX_LINE_CHARACTERS, "characters in a line")
            lines = block.split("\n")
            if last := lines.pop() + tail:
                lines.append(last.removesuffix("\n"))
            self._characters += len(block) + len(tail)
            self.count += len(lines)
            limits.check_limit(self._path, self._characters, limits.MAX_BYTES, "bytes decompressed")
            limits.check_limit(self._path, self.count, limits.MAX_LINES, "lines")
            yield lines


@contextmanager
def open_lines(path: Path) -> Iterator[Lines]:
    with decompressed(path) as (stored, content), io.TextIOWrapper(content, "utf-8-sig") as text:
        yield Lines(path, stored, text)
