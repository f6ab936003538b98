from tests.sources.samples import answerers, load_files
from tests.sources.test_archives import as_zip

KINDS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def workbook(sheets, hidden=()):
    """The least that a reader needs of an .xlsx file."""

    def cell(value):
        is_text = isinstance(value, str)
        return (
            f'<c t="inlineStr"><is><t>{value}</t></is></c>' if is_text else f"<c><v>{value}</v></c>"
        )

    def related(kind, targets):
        each = (f'<Relationship Id="{i}" Type="{KINDS}/{kind}" Target="{t}"/>' for i, t in targets)
        return f"<Relationships>{''.join(each)}</Relationships>"

    listed = "".join(
        f'<sheet name="{name}" r:id="{name}" state="{"hidden" if name in hidden else "visible"}"/>'
        for name in sheets
    )
    parts = {
        "_rels/.rels": related("officeDocument", [("book", "xl/workbook.xml")]),
        "xl/workbook.xml": f"<workbook><sheets>{listed}</sheets></workbook>",
        "xl/_rels/workbook.xml.rels": related(
            "worksheet", [(s, f"worksheets/{s}.xml") for s in sheets]
        ),
    }
    for name, rows in sheets.items():
        cells = "".join(f"<row>{''.join(map(cell, row))}</row>" for row in rows)
        parts[f"xl/worksheets/{name}.xml"] = (
            f"<worksheet><sheetData>{cells}</sheetData></worksheet>"
        )
    return as_zip(parts)


def test_each_sheet_that_is_shown_is_a_table():
    header = ["ID", "Subject", "Assignee id", "Status", "Created"]
    sheets = {
        "Tickets": [["Report"], header, [12345678901234, "Wood?", 5004272350, "Solved", 45304.5]],
        "Users": [["id", "name"], [5004272350, "Bob"]],
        "Old": [header, [9, "Hidden", 7, "Solved", 45304]],
        "Empty": [],
    }
    community, summary = load_files(
        {"book.xlsx": workbook(sheets, hidden=["Old"]), "~$book.xlsx": ""}
    )
    assert answerers(community, "id") == {"12345678901234": ["Bob"]}
    assert community.questions["created"][0].isoformat() == "2024-01-13T12:00:00+00:00"
    assert summary.examples == {
        "line above the header": ["Tickets, row 1"],
        "hidden sheet": ["Old"],
    }
