import io
from datetime import datetime, time, timedelta

import openpyxl
import pytest

from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.sources.sheets import match_recording, read_sheet


def read(data, required=("name", "size_m"), **how):
    data = data if isinstance(data, bytes) else data.encode()
    return read_sheet(io.BytesIO(data), "log", required, **how)


def workbook(*rows, number_format=None):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["Notes on the study"])
    sheet = book.create_sheet()
    for row in rows:
        sheet.append(row)
    if number_format:
        sheet["B2"].number_format = number_format
    book.save(file)
    return file.getvalue()


@pytest.mark.parametrize("name", ["prép", "Nähe", "é", "Zugang – groß", "Åsa’s", "µ € ½"])  # noqa: RUF001
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("rows", [1, 2, 400])
def test_text_reads_alike_in_every_encoding_that_excel_offers(name, encoding, rows):
    sheet = read(("name,size_m\r\n" + f"{name},1\r\n" * rows).encode(encoding))
    assert [row["name"] for row in sheet.rows] == [name] * rows


@pytest.mark.parametrize(
    "data",
    [
        "Name; Size (m)\r\nprép;1250,5\r\n;;\r\n",
        "sep=;\nA title\n\nsize m;name\n1.250,5;prép",
        'name,size_m,\n" pre\u0301p ","1,250.5",',
        "name\tsize\nprép\t1\u00a0250,5",
        workbook(["A title"], [], ["Name", None, "size_m"], ["prép", None, 1250.5], []),
    ],
)
def test_a_table_is_found_as_spreadsheets_save_it(data):
    [row] = read(data, aliases={"size": "size_m"}).rows
    assert (row["name"], row.number("size_m"), row.number("absent")) == ("prép", 1250.5, None)


@pytest.mark.parametrize(
    ("value", "number_format", "text"),
    [
        (time(5, 10), "h:mm", "5:10"),
        (time(8, 30), "h:mm:ss", "8:30:00"),
        (time(0, 5, 10, 500_000), "mm:ss.0", "0:05:10.5"),
        (timedelta(hours=25, seconds=20), "[h]:mm:ss", "25:00:20"),
        (datetime(2024, 4, 12, 8, 30, 15), None, "2024-04-12 08:30:15"),
        (412.0, None, "412"),
    ],
)
def test_a_workbooks_cells_read_as_they_were_typed(value, number_format, text):
    data = workbook(["name", "size_m"], ["a", value], number_format=number_format)
    assert read(data).rows[0]["size_m"] == text


def test_the_other_numbers_show_which_mark_is_the_decimal_one():
    assert read("name;size_m\na;1,250\nb;0,5").rows[0].number("size_m") == 1.25


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("name;size_m\na;1,250", ", line 2: size_m is '1,250', which may be 1250"),
        ('name,size_m\na,"1,250"', ", line 2: size_m is '1,250', which may be 1250"),
        ("name;size_m\na;1.250\nb;0,5", ", line 2: size_m is '1.250', which may be 1250"),
        ("name,size_m\na,NaN", ", line 2: size_m is 'NaN', not a number"),
        ("name,size_m\na,1,5", ", line 2 has more cells than the header"),
        ("name,size_m,Name\n", " has two columns named Name"),
        ("", " needs a header with the columns name, size_m"),
        (b"PK\x03\x04 and no more", " is not an Excel workbook"),
        (b"\xd0\xcf\x11\xe0", " is an old or a locked workbook"),
    ],
)
def test_what_is_wrong_or_has_two_readings_is_refused_by_line(data, cause):
    with pytest.raises(UserError, match=f"^log{cause}"):
        read(data).rows[0].number("size_m")


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("lab1\\case1", "lab1/case1"),
        ("Lab1/Case1/", "lab1/case1"),
        ("case11", "lab2/case11"),
        ("D:\\archive\\lab2\\case1", "lab2/case1"),
        ("case1", None),
        ("lab3/case11", None),
        ("", None),
    ],
)
def test_a_recording_is_known_however_its_path_is_typed(typed, meant):
    assert match_recording(typed, ["lab1/case1", "lab2/case1", "lab2/case11"]) == meant
