"""Renders the page's templates, with its style sheet and scripts inlined."""

from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from g2t_platform.reports import provenance
from g2t_platform.reports.page import examples, glossary, plots, search_plots
from g2t_platform.reports.report import Report
from g2t_platform.reports.score_tables import list_sweep_problems
from g2t_platform.reports.table import has_published_value
from g2t_platform.reports.table_files import render_table_files

_SCRIPT_NAMES = ("dom.js", "graph.js", "examples.js", "gates.js", "table_files.js", "main.js")


def render_page(report: Report) -> str:
    """Return the HTML of `report`."""
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    environment.globals.update(
        examples=examples,
        glossary=glossary,
        plots=plots,
        search_plots=search_plots,
        provenance=provenance,
        has_published_value=has_published_value,
        render_table_files=render_table_files,
    )
    return environment.get_template("page.html").render(
        report=report,
        sections=report.sections,
        record=report.sweep.record,
        problems=list(list_sweep_problems(report.sweep)),
        style=_read_asset("style.css"),
        script=Markup("\n").join(map(_read_asset, _SCRIPT_NAMES)),
    )


def _read_asset(file_name: str) -> Markup:
    """Return the text of a file in `assets/`, marked as safe to inline."""
    return Markup((files(__package__) / "assets" / file_name).read_text("utf-8"))
