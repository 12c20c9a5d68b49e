"""What can be taken away."""

from htmltools import Tag, TagChild, tags

from unknot.app.events import files, on
from unknot.app.views.controls import button
from unknot.app.workspace import Workspace

_REPORTS = {"docx": "Word", "html": "Web page", "tex": "LaTeX", "xlsx": "Excel"}


def export_screen(space: Workspace) -> Tag:
    has_model = bool(space.draft.formula.terms)
    reports = [
        button(text, on(files.save_report, ending), "" if at else "primary", enabled=has_model)
        for at, (ending, text) in enumerate(_REPORTS.items())
    ]
    report = "The model, its findings, tables and pictures, and a paragraph of methods."
    cards = [
        _card("Report", report if has_model else f"{report} Build a model first.", reports),
        _card(
            "Save the analysis",
            "A small file of your choices and kept models. It holds no rows of data, so open it "
            "together with the data file to go on where you left off.",
            button("Save", on(files.save_analysis)),
            button("Open a saved analysis…", {"data-browse": ""}),
        ),
        _card(
            "Script",
            "Reproduces every analysis that you have opened, for a statistician or a journal. "
            "Keep it in the same folder as the data file.",
            button("Download the Python script", on(files.save_script)),
        ),
        _card(
            "Single tables and pictures",
            "Each has its own buttons beneath it. “Copy” puts a table on the clipboard, ready to "
            "paste into Word.",
        ),
    ]
    return tags.div(tags.div(*cards, class_="cards"), id="export-screen", class_="centre")


def _card(title: str, text: str, *buttons: TagChild) -> Tag:
    return tags.article(
        tags.h2(title), tags.p(text), tags.div(*buttons, class_="row"), class_="card"
    )
