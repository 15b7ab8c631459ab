"""MkDocs hooks that add to the pages in docs/ an API reference, and whatever else they link to.

The README is the home page, and its table of pages gives their order.
"""

import ast
import posixpath
import re
from pathlib import Path
from typing import Any

import griffe
from mkdocs.structure.files import File, Files

ROOT = Path(__file__).resolve().parents[1]
RENAMED = {"README.md": "index.md", "CONTRIBUTING.md": "contributing.md", "CHANGELOG.md": "changelog.md"}
LINK = re.compile(r"\]\((?!\w+:)([^)#\s]+)")
# Each page of the reference: a module whose imported names it lists, and more names.
REFERENCE = {
    "Functions and estimators": (
        "gsmodels",
        "gsmodels.estimators.SurvivalEstimator",
    ),
    "Layers": ("gsmodels.layers",),
    "Losses and callbacks": ("gsmodels.losses", "gsmodels.callbacks.ConcordanceIndex"),
    "Networks": ("gsmodels.models",),
}


class ExamplesAsCode(griffe.Extension):
    """The docstring parser shows `>>>` lines as code only under the heading `Examples`."""

    def on_instance(self, *, obj: griffe.Object, **_: Any) -> None:
        if obj.docstring:
            obj.docstring.value = re.sub(r"(?m)^Example:$", "Examples:", obj.docstring.value)


def _public_names(package: str) -> list[str]:
    """Where each name that the package hands out is defined. Its source is read, so Keras doesn't load."""
    tree = ast.parse(ROOT.joinpath(*package.split("."), "__init__.py").read_bytes())
    assigned = {
        ast.unparse(node.targets[0]): node.value for node in tree.body if isinstance(node, ast.Assign)
    }
    listed = ast.literal_eval(assigned["__all__"]) if "__all__" in assigned else None
    return [
        f"{node.module}.{alias.name}"
        for node in ast.walk(tree)
        if isinstance(node, ast.ImportFrom)
        for alias in node.names
        if (alias.asname if listed is None else alias.name in listed)
    ]


def _reference_page(title: str) -> str:
    return f"api-reference/{title.split()[0].lower()}.md"


def _in_site(path: Path) -> str:
    """Where a file or folder of the repository goes in the site."""
    name = path.resolve().relative_to(ROOT).as_posix()
    return f"{name}/index.md" if path.is_dir() else RENAMED.get(name, name.removeprefix("docs/"))


def _text(path: Path) -> str:
    if path.is_dir():
        names = sorted(entry.name for entry in path.iterdir() if not entry.name.startswith((".", "_")))
        return f"# {path.name.capitalize()}\n\n" + "".join(f"- [{name}]({name})\n" for name in names)
    return path.read_text("utf-8")


def _target(page: Path, link: str) -> Path:
    return ((page if page.is_dir() else page.parent) / link).resolve()


def _sources() -> dict[str, Path]:
    """The README, the pages in docs/ and all that their links lead to, by their place in the site."""
    found: dict[str, Path] = {}
    waiting = [*(ROOT / name for name in RENAMED), *sorted(ROOT.glob("docs/*.md"))]
    for path in waiting:
        if path.exists() and (name := _in_site(path)) not in found:
            found[name] = path
            if name.endswith(".md"):
                waiting += [_target(path, link) for link in LINK.findall(_text(path))]
    return found


def on_config(config: Any) -> None:
    table = _text(ROOT / "README.md").split("\n| Page")[-1]
    pages = [*(ROOT / link for link in LINK.findall(table)), *sorted(ROOT.glob("docs/*.md"))]
    config.nav = [
        {"Home": "index.md"},
        {"Manual": [*dict.fromkeys(_in_site(page) for page in pages if page.parent == ROOT / "docs")]},
        {"API reference": [_reference_page(title) for title in REFERENCE]},
        {"Project": ["contributing.md", "changelog.md"]},
    ]


def on_files(files: Files, config: Any) -> Files:
    for name, path in _sources().items():
        if not path.is_relative_to(ROOT / "docs"):
            content = _text(path) if name.endswith(".md") else path.read_bytes()
            files.append(File.generated(config, name, content=content))
    for title, (package, *more) in REFERENCE.items():
        entries = "".join(f"\n::: {name}\n" for name in [*_public_names(package), *more])
        files.append(File.generated(config, _reference_page(title), content=f"# {title}\n{entries}"))
    return files


def on_page_markdown(markdown: str, page: Any, **_: Any) -> str:
    """The pages' links are written for the repository, where docs/ is a folder."""
    name = page.file.src_uri
    source = _sources().get(name, ROOT / "docs" / name)

    def moved(link: re.Match[str]) -> str:
        return "](" + posixpath.relpath(_in_site(_target(source, link[1])), posixpath.dirname(name) or ".")

    return LINK.sub(moved, markdown)
