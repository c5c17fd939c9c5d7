import re
import shutil

import pytest

from funcspace.paths import ROOT

CHAPTER = """# %% [markdown]
# # Squares (Lemma 1)
#
# The square is {glue:text}`square`, so $x^2={glue:text}`square`$, as {cite:t}`tukey1975` knew.
#
# :::{prf:lemma} Positivity
# :nonumber:
# No square is negative.
# :::

# %% tags=["parameters"]
x = 3  # the number to square
note = "plain"

# %%
import os
import sys

import matplotlib.pyplot as plt

from funcspace.publish import Erratum, claim, glue, show, table

print(sys.executable, file=sys.stderr)
glue("threads", os.environ.get("NUMBA_NUM_THREADS", "any"))
glue("square", x**2 + 0 / x, ".1f")
claim("sampling", "Lemma 1", "holds", name="larger", passed=x**2 > x,
      says="$x^2>x$, see [here](squares.ipynb).",
      controls={"$x^2>x^3$": x**2 > x**3}, evidence=f"It is {x**2}: {note}.")
claim("sampling", ["Table 1", "Equation 9"], "refuted", name="equal",
      says="$x^2=x$.", passed=x**2 != x, evidence="They differ.",
      erratum=Erratum("false", "As printed.", "As repaired.", "conclusion"))
table([{"$|x|$": abs(x)}])
show(plt.figure(figsize=(1, 1)), caption="Nothing.", alt="A blank square.", name="blank",
     lead=True)
"""
INVENTORY = """sampling: {title: The paper, statements: {Lemma 1: Squares, Table 1: Roots}}
beyond: {title: Our own}
"""


@pytest.fixture(scope="module", autouse=True)
def no_repository():
    with pytest.MonkeyPatch.context() as patch:
        for name in (
            "FUNCSPACE_REPOSITORY",
            "GITHUB_REPOSITORY",
            "GITHUB_SERVER_URL",
            "GITHUB_SHA",
        ):
            patch.delenv(name, raising=False)
        yield


@pytest.fixture(scope="session")
def make_book():
    """Write a book of two chapters with the real settings and generated pages, and no others."""

    def make(root):
        (root / "book" / "manual").mkdir(parents=True)
        (root / "notebooks" / "sampling").mkdir(parents=True)
        shutil.copy(ROOT / "_config.yml", root)
        shutil.copy(ROOT / "LICENSE", root)
        shutil.copytree(ROOT / "book" / "_static", root / "book" / "_static")
        for name in [
            "scoreboard.md",
            "errata.md",
            "status.md",
            "cite.md",
            "bibliography.md",
            "references.bib",
        ]:
            shutil.copy(ROOT / "book" / name, root / "book")
        guide = (ROOT / "book" / "manual" / "contributing.md").read_text(encoding="utf-8")
        sources = {
            "book/intro.md": "# Intro\n\nIs {glue:text}`squares::square`, on "
            "{glue:text}`squares::threads` thread.\n\n![Blank](/figures/squares-blank.png)\n\n"
            "{glue:text}`squares::figure-blank`\n",
            "book/exercises.md": "# Exercises\n\n{glue:text}`generated::exercises`\n",
            "book/notation.md": "# Notation\n",
            "book/manual/rerun.md": "# Rerun\n",
            "book/manual/sweeps.md": "# Sweeps\n",
            "book/manual/contributing.md": "# Contributing\n## Formulas\n## Published numbers\n",
            "notebooks/sampling/squares.py": CHAPTER,
            "notebooks/sampling/jensen.py": re.search(r"```python\n(.*?)```", guide, re.S)[1],
        }
        for name, text in sources.items():
            (root / name).write_text(text, encoding="utf-8")
        pages = [path for path in sorted(root.rglob("*")) if path.suffix in {".md", ".py"}]
        files = [
            f"- file: {p.relative_to(root).with_suffix('')}\n" for p in pages if p.stem != "intro"
        ]
        toc = "root: book/intro\nchapters:\n" + "".join(files)
        (root / "book" / "_toc.yml").write_text(toc)
        (root / "book" / "inventory.yml").write_text(INVENTORY)
        return root

    return make


@pytest.fixture
def book(make_book, tmp_path):
    return make_book(tmp_path / "my bøok")
