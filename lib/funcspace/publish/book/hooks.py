"""A Sphinx extension for what surrounds a page: its fonts, scripts, neighbours and foot."""

from html import escape
from typing import Any

from funcspace.cores import usable_cores

PDF_PLACE = "<!--pdf-->"  # pdf.py puts a link here


def setup(app: Any) -> dict[str, bool]:
    app.add_config_value("funcspace", {}, "html")  # rendering.py sets it
    app.connect("builder-inited", _use_every_core)
    app.add_css_file("fonts.css")  # rendering.py writes it last
    app.connect("html-page-context", _scripts, priority=900)
    app.connect("html-page-context", _neighbours)
    app.connect("html-page-context", _foot)
    return {"parallel_read_safe": True}


def _use_every_core(app: Any) -> None:
    """Jupyter Book's command has no option for it."""
    app.parallel = usable_cores() + 1  # Sphinx writes with one process fewer
    # Some that sphinx.yml lists do not say that they are safe. None of those keeps state by page.
    for extension in app.extensions.values():
        if extension.parallel_read_safe is None:
            extension.parallel_read_safe = True


def _scripts(app: Any, name: str, template: str, context: dict[str, Any], doctree: Any) -> None:
    for ours in ["names.js", "lookup.js"] * (name == "search"):
        app.add_js_file(ours, loading_method="defer")
    # No script holds the page up, but for those that the theme's own lines call at once.
    urgent = ("documentation_options.js", "doctools.js", "sphinx_highlight.js")
    for script in context["script_files"]:
        if script.filename and not script.filename.endswith(urgent):
            script.attributes["defer"] = "defer"


def _neighbours(app: Any, name: str, template: str, context: dict[str, Any], doctree: Any) -> None:
    def link(other: str) -> dict[str, str]:
        title = app.builder.render_partial(app.env.titles[other])["title"]
        return {"link": context["pathto"](other), "title": title}

    if page := app.config.funcspace["pages"].get(name):
        for side in ("prev", "next"):
            context[side] = link(page[side]) if page[side] in app.env.titles else None
        nested = [link(other) for other in page["sections"] if other in app.env.titles]
        if items := "".join('<li><a href="{link}">{title}</a></li>'.format(**n) for n in nested):
            context["body"] += f'<nav class="nested">Under this chapter:<ul>{items}</ul></nav>'


def _foot(app: Any, name: str, template: str, context: dict[str, Any], doctree: Any) -> None:
    facts, pathto = app.config.funcspace, context["pathto"]
    parts = [escape(facts["edition"]), facts["licence"] and f"{escape(facts['licence'])} licence"]
    if "book/cite" in facts["pages"]:
        parts.append(f'<a href="{pathto("book/cite")}">How to cite</a>')
    if source := facts["sources"].get(name):
        file, hosted = source
        address = escape(hosted or pathto(f"sources/{file}", resource=True))
        parts.append(f'Source: <a{" download" * (not hosted)} href="{address}">{escape(file)}</a>')
    line = " · ".join(filter(None, parts))
    context["theme_extra_footer"] = f'<p class="edition">{line}{PDF_PLACE}</p>'
