"""`funcspace build`: execute what changed, check the claims, and publish the site or nothing."""

import re
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from nbformat import NotebookNode

from funcspace.cores import THREAD_SETTINGS, usable_cores
from funcspace.files import digest, require_writable
from funcspace.paths import ROOT
from funcspace.publish import markup, phones
from funcspace.publish.book import contents, export, pdf
from funcspace.publish.book.cache import Cache, folder_digest
from funcspace.publish.book.chapters import Chapter, all_chapters
from funcspace.publish.book.edition import Edition
from funcspace.publish.book.execution import Failure, execute_all
from funcspace.publish.book.ledger import Inventory, audit
from funcspace.publish.book.rendering import render
from funcspace.publish.book.site import Site
from funcspace.publish.book.staging import Book, stage
from funcspace.publish.book.status import untied

MOST_WORKERS = 8  # each kernel may need a gigabyte
WORK = ".funcspace"  # beside the site: the executed notebooks, and drafts
_SOURCES = ("book", "data", "lib", "notebooks")


def build(out: Path, *, root: Path = ROOT, with_pdf: bool = False) -> Path:
    """Build the book in the folder `root` into out/html, and return the file to open."""
    book = read_book(root)
    if with_pdf:
        pdf.find_browser()
    with _workshop(out, book) as cache:
        site = Site(out / "html", work := cache.folder.parent)
        singles = (book.root / name for name in ("_config.yml", "LICENSE"))
        sources = digest(
            *(path.read_bytes() for path in singles if path.exists()),
            *map(folder_digest, [book.root / "book", Path(__file__).parent]),
            repr(book),
        )
        if site.is_current(digest(sources, *cache.keys.values())):
            _say("Nothing has changed.")
        else:
            notebooks = _execute(book.root, cache)
            _stop_if(audit(notebooks, book.inventory))
            for chapter, statement, reason in untied(notebooks):
                _say(f"Not tied to a check: {chapter.stem}, {statement}. {reason}")
            _say("Writing the pages...")
            shutil.rmtree(draft := work / "draft", ignore_errors=True)
            _stop_if(stage(book, notebooks, draft) + render(book, notebooks, draft))
            site.replace_with(draft / "_build" / "html", digest(sources, *cache.keys.values()))
            shutil.rmtree(draft)
        wanted = f"{book.edition.short_name}.pdf" if with_pdf else "index.html"
        if wanted not in site.files:
            pdf.write_pdf(site, wanted, book.pages, book.edition)
    return site.folder / wanted


def read_book(root: Path) -> Book:
    """Everything that can be refused before a chapter runs."""
    inventory, chapters = Inventory.of(root := root.resolve()), all_chapters(root)
    if not chapters:
        raise ValueError(f"{root} has no chapter. Write one as notebooks/PART/NAME.py.")
    table = contents.table_of_contents(root, chapters, inventory)
    pages = contents.reading_order(table)
    listed, written = [page.name for page in pages], [chapter.name for chapter in chapters]
    sources = {name: f"{name}.md" for name in listed if (root / f"{name}.md").exists()}
    sources |= {chapter.name: chapter.file for chapter in chapters}
    stems = Counter(chapter.stem for chapter in chapters)
    scripts = (p for p in root.glob("notebooks/**/[!._]*.py") if b"# %%" in p.read_bytes())
    strays = {p.relative_to(root).as_posix() for p in scripts} - set(sources.values())
    _stop_if(
        [f"Move {f} to notebooks/PART/." for f in sorted(strays) if not re.search("/[._]", f)]
        + [f"Two notebooks are called {stem}." for stem in stems if stems[stem] > 1]
        + [f"book/_toc.yml does not list {name}." for name in written if name not in listed]
        + [
            f"book/_toc.yml lists {name}, but there is no {name}.md or .py."
            for name in listed
            if name not in {*sources, *contents.SUPPLIED}
        ]
    )
    chapters.sort(key=lambda chapter: listed.index(chapter.name))
    return Book(root, Edition.of(root), inventory, table, pages, chapters, sources)


def notebooks(out: Path, *, root: Path = ROOT, built: Path = Path("_build")) -> None:
    """Write every chapter into `out` as a plain notebook. It reuses what ran for `built`."""
    book = read_book(root)
    require_writable(out)
    with _workshop(built if (built / WORK).is_dir() else out, book) as cache:
        files = export.notebook_files(book.root, _execute(book.root, cache), book.edition)
    export.write_notebooks(out, files | export.binder_files(book.edition))


@contextmanager
def _workshop(out: Path, book: Book) -> Iterator[Cache]:
    """The executed notebooks that are kept in `out`, locked against other builds."""
    work = out.absolute() / WORK
    if any(work.resolve().is_relative_to(book.root / name) for name in _SOURCES):
        raise ValueError(f"{out} lies among the book's sources. Choose another --out.")
    require_writable(work)
    try:
        lock = FileLock(work / "lock").acquire(blocking=False)
    except Timeout:
        raise ValueError(
            f"Another build is writing to {out}. Wait, or use another --out."
        ) from None
    with lock, markup.citing(book.root):
        yield Cache(work / "executed", book.root, book.chapters)


def _execute(root: Path, cache: Cache) -> dict[Chapter, NotebookNode]:
    # One more than the cores, since a kernel idles as it starts and ends, and between cells.
    workers = min(usable_cores() + 1, MOST_WORKERS)
    notebooks = {chapter: found for chapter in cache.keys if (found := cache.get(chapter))}
    stale = {chapter: chapter.read() for chapter in cache.keys if chapter not in notebooks}
    _say(f"Executing {len(stale)} of {len(cache.keys)} notebooks, {workers} at a time.")
    failures = []
    with tempfile.TemporaryDirectory() as empty:
        # The book must rest on its published runs alone, not on what this user has fetched or run.
        environment = {"FUNCSPACE_STORE": empty, "FUNCSPACE_DATA": empty}
        if root != ROOT and (root / "data").exists():  # the library finds its own runs by name
            environment["FUNCSPACE_STORE"] = str(root / "data")
            Path(empty, "data").symlink_to(root / "data", target_is_directory=True)
        environment |= dict.fromkeys([*THREAD_SETTINGS, phones.WANTED], "1")
        outcomes = execute_all(
            stale, cwd=Path(empty), workers=workers, environment=environment, hurry=True
        )
        for done, (chapter, outcome) in enumerate(outcomes, 1):
            if isinstance(outcome, Failure):
                failures.append(outcome.summary)
                result = f"FAILED\n{outcome.traceback}"
            else:
                for cell in outcome.cells:  # warnings name the folders of this machine
                    if cell.cell_type == "code":
                        cell.outputs = [out for out in cell.outputs if out.get("name") != "stderr"]
                cache.put(chapter, outcome)
                notebooks[chapter] = outcome
                result = f"{outcome.metadata['funcspace']['seconds']:.0f} s"
            _say(f"[{done}/{len(stale)}] {chapter.stem}: {result}")
    _stop_if(failures)
    return {chapter: notebooks[chapter] for chapter in cache.keys}


def _stop_if(problems: list[str]) -> None:
    if problems:
        raise ValueError("\n  ".join(["The build failed; the last site is untouched.", *problems]))


def _say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
