"""An atlas as a file: a NumPy archive of whole numbers and JSON, in which nothing can run."""

import json
import os
import zipfile
import zlib
from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
import pandas as pd

from gsmodels.errors import InputError
from gsmodels.output import atomic_file
from gsmodels.reference.atlas import Atlas, AtlasSource, name_key
from gsmodels.reference.cancers import CANCERS, cancer_name

BUILT_IN = Path(__file__).with_name("tables") / "atlas.npz"
FORMAT = 1
_Z_STEP, _CORRELATION_STEP = np.float32(0.1), np.float32(0.05)  # both well below the sampling error
_DESCRIPTION = {
    "name": str,
    "cancer": str,
    "endpoint": str,
    "patients": int,
    "events": int,
    "credit": str,
    "profiled": int,
    "record": dict | None,
    "replaces": list,
    "also_in": list,
}


def check_destination(path: Path, *, overwrite: bool) -> None:
    """Only an earlier atlas is replaced, and only on request."""
    if not path.exists():
        return
    try:
        read_atlas(path)
    except InputError:
        raise InputError(f"{path} exists, and is not an atlas. Choose another --out.") from None
    if not overwrite:
        raise InputError(f"{path} already holds an atlas. Add --overwrite to replace it.")


def save_atlas(atlas: Atlas, path: str | Path) -> None:
    """Write the file that `--prior` takes."""
    described = [
        {name: vars(source)[name] for name in _DESCRIPTION} | {"programmes": len(source.programmes)}
        for source in atlas.sources
    ]
    about = {"format": FORMAT, "sources": described, "genes": list(atlas.genes)}
    z = np.stack([source.z for source in atlas.sources]) / _Z_STEP
    programmes = np.vstack([source.programmes for source in atlas.sources]) / _CORRELATION_STEP
    with atomic_file(Path(path)) as staged, staged.open("wb") as file:
        np.savez_compressed(
            file,
            about=np.frombuffer(json.dumps(about).encode(), np.uint8),
            z=z.round().astype(np.int16),
            programmes=programmes.round().astype(np.int8),
        )


def _read(path: Path) -> Atlas:
    with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as stored:
        about = json.loads(stored["about"].tobytes())
        if about["format"] > FORMAT:
            raise InputError(f"{path} was written by a later gsmodels. Upgrade gsmodels to use it.")
        z, programmes = stored["z"] * _Z_STEP, stored["programmes"] * _CORRELATION_STEP
    genes, described = pd.Index(about["genes"], dtype=object), about["sources"]
    ends = np.cumsum([source["programmes"] for source in described])
    whole = (z.shape, programmes.shape) == ((len(described), len(genes)), (ends[-1], len(genes)))
    typed = all(isinstance(source[name], kind) for source in described for name, kind in _DESCRIPTION.items())
    counted = typed and all(min(source["events"], source["profiled"]) >= 0 for source in described)
    if not (whole and counted and genes.is_unique and np.isfinite(z.sum() + programmes.sum())):
        raise ValueError("its parts disagree")
    sources = (
        AtlasSource(**{name: source[name] for name in _DESCRIPTION}, z=own_z, programmes=own_programmes)
        for source, own_z, own_programmes in zip(described, z, np.split(programmes, ends[:-1]), strict=True)
    )
    return Atlas(genes, tuple(sources), path.name)


def read_atlas(path: str | os.PathLike[str]) -> Atlas:
    """The sources in one file, without the built-in ones."""
    try:
        return _read(Path(path))
    except InputError:
        raise
    except OSError as error:
        raise InputError(
            f"Unknown prior {str(path)!r}: {error.strerror}. Give a file that `gsmodels atlas` wrote, or "
            "choose from: pancancer, none."
        ) from error
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, LookupError, TypeError) as error:
        raise InputError(
            f"{path} is not an atlas, or is damaged. Give --prior a file that `gsmodels atlas` wrote."
        ) from error


@cache
def _built_in() -> Atlas:
    atlas = read_atlas(BUILT_IN)
    return replace(atlas, sources=tuple(replace(source, built_in=True) for source in atlas.sources))


def check_source_names(names: Iterable[str], cancers: Collection[str | None]) -> None:
    """Refuse names of added sources that `--prior-without` could not tell from each other or from others."""
    taken = {name_key(source.name) for source in _built_in().sources}
    for name in names:
        if "," in name:
            problem = "cannot take a name with a comma"
        elif name_key(name) in taken:
            problem = "could not tell it from another source of that name"
        elif cancer_name(name) in {*CANCERS, *cancers}:
            problem = f"takes that name for the cancer {cancer_name(name)}"
        else:
            taken.add(name_key(name))
            continue
        raise InputError(
            f"Cohort {name!r}: --prior-without {problem}. Rename it in the list of cohorts, for example "
            "after your centre, and build the atlas again."
        )


@lru_cache(maxsize=2)
def _with_added(added: Atlas) -> Atlas:
    check_source_names((source.name for source in added.sources), added.cancers)
    replaced = {name for source in added.sources for name in source.replaces}
    kept = tuple(source for source in _built_in().sources if source.name not in replaced)
    return Atlas.joined([replace(_built_in(), sources=kept), added])


def load_atlas(added: Atlas | str | os.PathLike[str] | None = None) -> Atlas:
    """The built-in atlas, with any `added` sources: an atlas, or its file.

    Example:
        >>> sources = load_atlas().table()
        >>> sources.loc[sources["cancer"] == "lung", "name"].tolist()
        ['LUAD', 'LUSC', 'lung-beer']
    """
    if added is None:
        return _built_in()
    return _with_added(added if isinstance(added, Atlas) else read_atlas(added))
