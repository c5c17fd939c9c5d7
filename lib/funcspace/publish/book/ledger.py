"""Every claim of the book, gathered from the executed notebooks and held against the inventory."""

import json
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import yaml
from nbformat import NotebookNode

from funcspace.publish.book.chapters import Chapter
from funcspace.publish.book.edition import read_yaml
from funcspace.publish.formulas import untied
from funcspace.publish.layout import Record
from funcspace.publish.markup import about_the_book
from funcspace.publish.outputs import records

INVENTORY = "book/inventory.yml"
ADVERSE = ("refuted", "gap", "differs", "unsupported")  # the worst first
# Any step of a proof may be checked, so these need no entry in the inventory.
_UNLISTED = re.compile(
    r"Equation \d+|Section \d+(\.\d+)*|Appendix [A-Z](\.\d+)*|Remark (in|on|after) .+"
)


@dataclass(frozen=True)
class Inventory:
    """By the name that claims give it, each part's title; and each paper's statements' subjects."""

    titles: dict[str, str]
    statements: dict[str, dict[str, str]]

    @classmethod
    def of(cls, root: Path) -> "Inventory":
        if not (parts := read_yaml(root / INVENTORY, yaml.BaseLoader)):
            raise ValueError(f"{root} is not a book: it has no {INVENTORY} that names a paper.")
        for name, part in parts.items():
            known = isinstance(part, dict) and part.keys() - {"statements"} == {"title"}
            if not known or not isinstance(part.get("statements", {}), dict):
                raise ValueError(
                    f"{INVENTORY}: {name!r} needs a `title`, and may have `statements`, each as "
                    "`Lemma 1: Its subject`."
                )
        return cls(
            {name: part["title"] for name, part in parts.items()},
            {name: part["statements"] for name, part in parts.items() if "statements" in part},
        )

    def title_of(self, chapter: Chapter) -> str:
        """Of the part that the chapter's folder is named after."""
        folder = chapter.name.split("/")[1]
        return self.titles.get(folder, folder)


def gather(notebooks: Mapping[Chapter, NotebookNode], inventory: Inventory) -> list[Record]:
    """The claims in the book's order, each with its place. Its notebook's record gets it too."""
    claims = []
    for chapter, notebook in notebooks.items():
        for claim in records(notebook, "claim"):
            claim["anchor"] = f"claim-{claim['name']}"
            claim["page"] = f"{chapter.name}.html"
            claim["original"] = claim["paper"] not in inventory.statements
            claims.append({**claim, "chapter": chapter})
    return claims


def audit(notebooks: Mapping[Chapter, NotebookNode], inventory: Inventory) -> list[str]:
    """Missed verdicts, loose ends, statements that the papers lack, and those with no claim."""
    claims = gather(notebooks, inventory)
    problems = [
        f"{chapter.place(f'tied{{{name}}}')}: no claim lists the tied {name!r} in `formulas`."
        for chapter, notebook in notebooks.items()
        for name in notebook.metadata.funcspace["loose_formulas"]
    ]
    problems += [
        f"{chapter.file}: not the same when its cell ran again: {fault}"
        for chapter, notebook in notebooks.items()
        for fault in notebook.metadata.funcspace["unsteady"] or []
    ]
    uses = Counter(
        (chapter.file, record["kind"], record["name"])
        for chapter, notebook in notebooks.items()
        for record in records(notebook, "claim", "figure")
        if record["name"]
    )
    problems += [
        f"{file}: two {kind}s are named {name!r}."
        for (file, kind, name), count in uses.items()
        if count > 1
    ]
    for claim in claims:
        paper, names = claim["paper"], claim["statements"]
        place = f"{claim['chapter'].file}, claim {claim['name']}"
        if claim["missed"]:
            problems.append(f"{place} ({', '.join(names)}): {claim['missed']} {claim['evidence']}")
        if paper not in inventory.titles:
            problems.append(f"{place}: {INVENTORY} has no part {paper!r}.")
        problems += [
            f"{place}: {INVENTORY} lists no {name!r} under {paper!r}."
            for name in names
            if paper in inventory.statements
            and name not in inventory.statements[paper]
            and not _UNLISTED.fullmatch(name)
        ]
    return problems + [
        f"{INVENTORY}: no page has a claim on {name} of {paper!r}."
        for paper, names in inventory.statements.items()
        for name in names
        if not about(claims, paper, name)
    ]


def about(claims: list[Record], paper: str, name: str) -> list[Record]:
    """The claims on a statement. The first, the most adverse, is where looking it up lands."""
    stem = re.sub(r"\W", "_", name.lower())

    def standing(claim: Record) -> tuple[object, ...]:
        verdict = claim["verdict"]
        return (
            ADVERSE.index(verdict) if verdict in ADVERSE else len(ADVERSE),
            claim["ours"],
            not claim["erratum"],
            verdict == "unchecked",
            claim["statements"][0] != name,
            claim["chapter"].stem != stem,
        )

    found = (claim for claim in claims if claim["paper"] == paper and name in claim["statements"])
    return sorted(found, key=standing)


def as_json(claims: list[Record]) -> str:
    """claims.json: one entry for each claim and each statement that it names."""
    entries = [
        {"paper": claim["paper"], "statement": name, "page": claim["page"]}
        | {key: claim[key] for key in ("verdict", "ours", "controls", "erratum", "anchor", "used")}
        | {key: about_the_book(untied(claim[key]), say_so=False) for key in ("says", "evidence")}
        | {"formulas": [function["name"] for function in claim["formulas"]]}
        for claim in claims
        for name in claim["statements"]
    ]
    return json.dumps(entries, indent=1)
