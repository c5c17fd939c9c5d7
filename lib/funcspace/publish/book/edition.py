"""Which book and edition this is, and the addresses that follow from its repository, if any."""

import os
import re
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode, urlsplit

import yaml

NOTEBOOK_BRANCH = "notebooks"  # Binder and Colab open the .ipynb files that the workflow puts there
_VERSION = version("funcspace")
_WORDS = ("title", "subtitle", "author", "copyright", "edition", "licence")


def read_yaml(path: Path, loader: type = yaml.SafeLoader) -> dict[str, Any]:
    """One of a book's own files of settings; an absent one sets nothing."""
    try:
        found = yaml.load(path.read_bytes(), loader) if path.exists() else None
    except yaml.YAMLError as error:
        raise ValueError(f"{path} is not YAML: {error}") from None
    if not isinstance(found or {}, dict):
        raise ValueError(f"{path} must hold lines of the form `name: value`.")
    return found or {}


@dataclass(frozen=True)
class Edition:
    title: str
    subtitle: str = ""
    author: str = ""
    copyright: str = ""
    edition: str = ""
    licence: str = ""
    package: bool = False  # whether installing the repository gives a notebook all that it imports
    commit: str = ""
    repository: str = ""

    @classmethod
    def of(cls, root: Path) -> "Edition":
        hosted = os.environ.get("GITHUB_REPOSITORY")
        server = os.environ.get("GITHUB_SERVER_URL", "https://github.com").rstrip("/")
        address = os.environ.get("FUNCSPACE_REPOSITORY", f"{server}/{hosted}" if hosted else "")
        parts = urlsplit(address)
        if address and (parts.scheme not in {"https", "http", "file"} or "@" in parts.netloc):
            raise ValueError(
                "FUNCSPACE_REPOSITORY must be the repository's https:// address, without a login."
            )
        typed = read_yaml(root / "_config.yml", yaml.BaseLoader)  # edition 1.10 is not 1.1
        if unknown := typed.keys() - {*_WORDS, "package", "sphinx"}:
            raise ValueError(
                f"_config.yml has no setting {min(unknown)!r}. Choose from: {', '.join(_WORDS)}, "
                "package, sphinx."
            )
        if not isinstance(sphinx := typed.get("sphinx", {}), dict) or sphinx.keys() - {"config"}:
            raise ValueError("In _config.yml, put Sphinx's settings under `sphinx: config:`.")
        words = {name: str(typed.get(name, "")) for name in _WORDS}
        return cls(
            **words | {"title": words["title"] or root.resolve().name},
            package=read_yaml(root / "_config.yml").get("package") is True,
            commit=quote(os.environ.get("GITHUB_SHA") or _checked_out(root)),
            repository=quote(address.rstrip("/"), safe="/:%"),
        )

    @property
    def label(self) -> str:
        name = f"Edition {self.edition}" if self.edition else f"Built by funcspace {_VERSION}"
        return name + (f", commit {self.commit[:7]}" if self.commit else "")

    @property
    def short_name(self) -> str:
        """For a file or a BibTeX key."""
        return "-".join(re.findall(r"\w+", self.title.lower())[:6]) or "book"

    @property
    def bibtex(self) -> str:
        fields = {
            "author": self.author and f"{{{self.author}}}",
            "title": f"{{{self.title}}}" + (self.subtitle and f": {self.subtitle}"),
            "year": self.copyright,
            "note": self.label,
            "url": self.website,
        }
        lines = (f"  {name} = {{{value}}},\n" for name, value in fields.items() if value)
        return f"@misc{{{self.short_name},\n{''.join(lines)}}}"

    @property
    def requirement(self) -> str:
        """What pip installs for a notebook; empty unless the repository is a package."""
        pinned = f"git+{self.repository}" + (self.commit and f"@{self.commit}")
        return pinned if self.package and self.repository else ""

    @property
    def website(self) -> str:
        return self.repository.removesuffix(".git") if self.repository.startswith("http") else ""

    def source(self, file: str) -> str:
        return self.website and f"{self.website}/blob/{self.commit or 'HEAD'}/{quote(file)}"

    def new_issue(self, title: str, body: str) -> str:
        query = urlencode({"title": title, "body": body}, quote_via=quote)
        return self.website and f"{self.website}/issues/new?{query}"

    def launchers(self, notebook: str) -> dict[str, str]:
        """Both services read GitHub alone in this way."""
        host, project = urlsplit(self.website)[1:3]
        if host != "github.com" or not self.package:
            return {}
        binder = f"https://mybinder.org/v2/gh{project}/{NOTEBOOK_BRANCH}"
        colab = f"https://colab.research.google.com/github{project}/blob/{NOTEBOOK_BRANCH}"
        return {
            "Binder": f"{binder}?labpath={quote(notebook, safe='')}",
            "Colab": f"{colab}/{quote(notebook)}",
        }


def _checked_out(root: Path) -> str:
    if (root / ".git").exists():
        with suppress(OSError, subprocess.CalledProcessError):
            command = ["git", "rev-parse", "HEAD"]
            said = subprocess.check_output(command, cwd=root, stderr=subprocess.DEVNULL, text=True)
            return said.strip()
    return ""
