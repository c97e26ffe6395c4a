"""Excel workbooks. A sheet is written as CSV and read as that, so titles, margins and headers follow the same rules."""

import csv
import io
import re
from dataclasses import replace
from typing import Any
from zipfile import ZipFile

from gspcli.errors import InputError, counted, first_few, option, suggest
from gspcli.formats.files.limits import check_expansion, reporting_damage
from gspcli.formats.files.source import Source
from gspcli.formats.tables.columns import find_name
from gspcli.formats.tables.raw_table import RawTable
from gspcli.formats.tables.reader import read_text_table
from gspcli.runtime.progress import note

_FILLED_CELL = re.compile(rb' r="([A-Z]+)(\d+)"[^<>/]{0,200}>')
_FAR_CELL = re.compile(rb' r="[A-Z](?:[A-Z]|\d{8})')
_ERROR_CELL = re.compile(rb"""(<(?:\w+:)?c\s(?:[^<>]*\s)?t=)["']e["']""")
_FORMULA_WITHOUT_VALUE = re.compile(
    rb'<c r="([A-Z]++\d++)"(?: s="\d++"| t="n")*+><f(?:[^<>]*/>|[^<>]*+>[^<]*+</f>)(?:<v ?/>|<v></v>)?</c>'
)
_CELL_BYTES = 32


def read_workbook(
    source: Source, delimiter: str | None, skip_titles: bool, wanted: str | re.Pattern[str] | None
) -> RawTable:
    """Return the sheet that is named, or else the first that shows anything. A pattern says which title to prefer."""
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    name, data, named = source.name, bytes(source.data()), isinstance(wanted, str)
    with reporting_damage(name):
        if _check_cells(name, data):
            data = _with_errors_as_text(name, data)
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        titles = [sheet.name for sheet in sheets if named or sheet.visible == SheetVisibleEnum.Visible]
        if isinstance(wanted, re.Pattern):
            titles.sort(key=lambda title: not wanted.fullmatch(title))
        elif wanted:
            number = find_name(wanted, titles, len(titles))
            if number is None:
                raise InputError(f"{name} has no sheet {wanted!r}. {suggest(wanted, titles)}")
            titles = [titles[number]]
        sheets_read = (workbook.get_sheet_by_name(title, load_merged_cells=True) for title in titles)
        filled = [sheet for sheet in sheets_read if sheet.width]
        if not filled:
            raise InputError(f"{name} is empty.")
        if len(filled) > 1:
            others = first_few([sheet.name for sheet in filled[1:]], 12)
            choice = f"{option('variable')}, or {option('signal_variable')} for signals,"
            note(f"{name}: read the sheet {filled[0].name!r}. {choice} can name {others}.")
        rows = filled[0].to_python(skip_empty_area=False)  # so that a line's number is its row's
        _fill_merged_cells(rows, filled[0].merged_cell_ranges)
        text = _as_csv(rows)
    return read_text_table(replace(source, head=text, rest=io.BytesIO(), size=None, packed=None), ",", skip_titles)


def _fill_merged_cells(rows: list[list[Any]], ranges: list[tuple[tuple[int, int], tuple[int, int]]]) -> None:
    """Repeat each merged cell in all its rows. One that spans columns, such as a title, stays in the first."""
    budget = sum(map(len, rows))  # valid ranges do not overlap
    for (top, left), (bottom, _) in ranges:
        covered = rows[top + 1 : bottom + 1] if top < len(rows) and left < len(rows[top]) else []
        budget -= len(covered)
        if budget < 0:
            raise ValueError("merged cells overlap")
        for row in covered:
            if any(cell != "" for cell in row):
                row[left] = rows[top][left]


def _as_csv(rows: list[list[Any]]) -> bytes:
    """Return the rows as text. A sheet stores every number as a float, and shows the integers without a point."""
    lines = io.StringIO()
    plain_writer = csv.writer(lines, lineterminator="\n")
    quoting_writer = csv.writer(lines, lineterminator="\n", quoting=csv.QUOTE_ALL)
    for row in rows:
        cells = [int(cell) if type(cell) is float and not cell % 1 and abs(cell) < 1e16 else cell for cell in row]
        # A cell such as #ai is data. Only a remark that is alone in its row, such as "# from the lab", is a comment.
        first_cell = str(cells[0]).strip()
        is_marked = first_cell.startswith(("#", "%"))
        is_comment = is_marked and all(cell == "" for cell in cells[1:]) and " " in first_cell
        (quoting_writer if is_marked and not is_comment else plain_writer).writerow(cells)
    return lines.getvalue().encode()


def _with_errors_as_text(name: str, data: bytes) -> bytes:
    """Return the workbook with cells such as #DIV/0! as that text, and #N/A for each formula without a stored value.

    The library would give both as empty cells, which in a matrix mean that there is no edge.
    """
    archive, changed = ZipFile(io.BytesIO(data)), io.BytesIO()
    formula_count = 0
    with ZipFile(changed, "w") as copy:
        for part in dict.fromkeys(archive.namelist()):
            xml = archive.read(part)
            if "worksheets/" in part:
                xml, count = _FORMULA_WITHOUT_VALUE.subn(rb'<c r="\1" t="str"><v>#N/A</v></c>', xml)
                xml = _ERROR_CELL.sub(rb'\1"str"', xml)
                formula_count += count
            copy.writestr(part, xml)
    if formula_count:
        note(
            f"{name} has {counted(formula_count, 'formula')} without a stored value, read as missing. "
            "To compute them, open the workbook in a spreadsheet program and save it."
        )
    return changed.getvalue()


def _check_cells(name: str, data: bytes) -> bool:
    """Hold the XML to the limit on expansion, and likewise each sheet's rectangle, which the library fills in.

    Return whether some cell may show an error or hold a formula.
    """
    has_errors = False
    archive = ZipFile(io.BytesIO(data))
    if "xl/workbook.xml" not in archive.namelist():
        raise InputError(f"{name} is an Office file, but not an xlsx workbook. Save its table as xlsx or CSV.")
    check_expansion(name, sum(member.file_size for member in archive.infolist()), len(data))
    for member in archive.infolist():
        with archive.open(member) as file:
            xml = file.read(member.file_size + 1)  # its checksum shows whether the size was true
        has_errors |= "worksheets/" in member.filename and (b't="e"' in xml or b"t='e'" in xml or b"<f" in xml)
        if member.filename.endswith(".xml") and _FAR_CELL.search(xml) and (cells := _FILLED_CELL.findall(xml)):
            letters = max({column for column, _ in cells}, key=lambda column: (len(column), column))
            width = sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters)))
            height = max(int(row) for _, row in cells)
            if width * height > max(2**23, 50 * len(cells)):
                raise InputError(f"{name} has stray cells, as far as {letters.decode()}{height}. Delete them.")
            check_expansion(name, _CELL_BYTES * width * height, len(xml))
    return has_errors
