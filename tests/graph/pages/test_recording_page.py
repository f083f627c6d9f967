"""A recording's page as a file."""

import base64
import io
import re
import shutil
from itertools import combinations

import numpy as np
import pandas as pd
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from PIL import Image
from selenium.webdriver import Keys

import scrubtrack
from scrubtrack_operators.visualization.drawing import colour
from tests.graph.recordings import keypoint_room
from tests.graph.studies import CASE, finish, give_role

HOSTILE = '<img src=x onerror=alert(1)><b>&amp;<a href="x">%{y}'
DOOR = "[doors.corridor]\nposts = [[-4.0, -2.4], [-4.0, -1.2]]\n"
LONG_ROLE = "second interventional radiographer in training"


@pytest.fixture(scope="module")
def reported(procedure, tmp_path_factory):
    """The recording's folder, with a door, overlapping phases and a long role."""
    folder = shutil.copytree(procedure, tmp_path_factory.mktemp("report") / "copy") / "OUT" / CASE
    (folder / "scrubtrack.toml").write_text(DOOR)
    rows = "preparation,0,100\nlocal anaesthetic,2,4\nvascular access,3,9\n"
    (folder / "phases.csv").write_text(f"phase,start_s,end_s\n{rows}")
    give_role(folder, 1, LONG_ROLE)
    scrubtrack.report(folder)
    return folder


@pytest.fixture
def opened(page, reported):
    page.open((reported / "report.html").as_uri())
    return page


def table(folder, name):
    return scrubtrack.read_table(folder, name).to_pandas()


def test_it_plays_follows_its_address_and_asks_for_nothing(page, reported, tmp_path):
    page.open(f"{shutil.copy(reported / 'report.html', tmp_path / 'alone.html').as_uri()}#t=90.5")
    assert page.texts("#clock") == ["0:01:30.5"]
    page.seek(120.5)
    present = table(reported, "positions").query("time_s == 120")
    for figure in ("#room .body", "#plan .marker"):
        assert sorted(page.each(figure, "+each.dataset.person")) == sorted(present.person)
    page.seek(239.5)
    page.click("#play")
    page.wait_for("document.getElementById('clock').value == '0:03:59.9'")
    page.wait_for("document.getElementById('play').textContent == 'Play'")
    loaded = page.run("performance.getEntriesByType('resource').map((each) => each.name)")
    assert [name for name in loaded if not name.startswith("data:")] == []


def test_a_click_takes_the_nearest_person_and_shows_their_path_and_heat(opened, reported):
    rows = table(reported, "positions")
    pairs = rows.merge(rows, on="time_s").query("person_x < person_y")
    pairs["apart_m"] = np.hypot(pairs.x_m_x - pairs.x_m_y, pairs.y_m_x - pairs.y_m_y)
    close = (
        pairs.query("apart_m > 0.3 and walked_m_x + walked_m_y == 0")
        .nsmallest(1, "apart_m")
        .iloc[0]
    )
    opened.seek(close.time_s + 0.5)
    heat = {*opened.each("#plan .heat", "each.getAttribute('href')")}
    for own in "xy":
        opened.click_floor(close[f"x_m_{own}"], close[f"y_m_{own}"])
        person = close[f"person_{own}"]
        assert opened.each("#plan .walk", "+each.dataset.person") == [person]
        assert set(opened.column("visits", "person")) <= {person}
        heat |= {*opened.each("#plan .heat", "each.getAttribute('href')")}
    assert len(heat) == 3

    [image] = opened.each(
        "#plan .heat", "[each.getAttribute('href'), each.getBoundingClientRect().toJSON()]"
    )
    opacity = np.asarray(Image.open(io.BytesIO(base64.b64decode(image[0].partition(",")[2]))))[
        ..., 3
    ]
    own = rows[rows.person == person]
    usual = own[["x_m", "y_m"]].round(1).value_counts().idxmax()
    x, y = opened.on_floor(*usual)
    down, across = (y - image[1]["y"]) / image[1]["height"], (x - image[1]["x"]) / image[1]["width"]
    assert opacity[int(down * len(opacity)), int(across * opacity.shape[1])] > 180


def test_every_snippet_works_at_the_end_of_a_file(page, out):
    settings, corrections = (
        out.parent / "archive/lab1/scrubtrack.toml",
        out / CASE / "corrections.toml",
    )
    page.open((out / scrubtrack.report(out).recordings[0].files[0]).as_uri())

    def paste(button, file):
        page.click(button)
        with file.open("a") as typed:
            typed.write(page.run("document.querySelector('#snippet pre').textContent").rstrip())

    corners = [(2, -2), (3.5, -2), (3.5, 0)]
    for kind, places in (
        ("zones", corners),
        ("doors", [(-4, -2.4), (-4, -1.2)]),
        ("points", [(0, 0)]),
    ):
        page.click(f"[data-draw={kind}]")
        for place in places:
            page.click_floor(*place)
        page.fill("#shape [name=name]", 'the "far" side')
        paste("#shape [type=submit]", settings)
    page.press(Keys.ESCAPE)
    page.click("#people [data-choose='1']")
    page.fill("#person [name=role]", "nurse")
    paste("#person [name=give]", corrections)
    page.click("#people [data-choose='2']")
    paste("#person [name=drop]", corrections)

    [outcome] = scrubtrack.analyze(out)
    assert not outcome.reason
    people = table(out, "people").set_index("person")
    assert (people.role[1], 2 in people.index) == ("nurse", False)
    assert 'zone_the "far" side_s' in people
    assert len(table(out, "events").query("kind == 'door_crossing'")) > 0
    drawn = re.findall(r"-?[\d.]+", re.search("corners = (.*)", settings.read_text())[1])
    np.testing.assert_allclose(np.array(drawn, float), np.ravel(corners), atol=0.04)


def test_visits_and_crossings_are_listed_with_the_inferred_marked(opened, reported):
    events = table(reported, "events")
    for name, kind in (("visits", "zone_visit"), ("crossings", "door_crossing")):
        own = events[events.kind == kind]
        assert opened.column(name, "start_s") == pytest.approx(list(own.start_s), abs=1e-3)
        assert opened.column(name, "evidence") == list(np.where(own.observed, "seen", "inferred"))
    assert opened.column("doors", "in_inferred") == [sum((own.direction == "in") & ~own.observed)]
    assert sum(~own.observed) > 0
    opened.click("#crossings tbody tr:last-child a")
    opened.wait_for("Math.abs(scrub.value - arguments[0]) < 0.01", own.start_s.iloc[-1])


def test_the_keyboard_reaches_every_figure(opened):
    reached = []
    for _ in range(45):
        opened.press(Keys.TAB)
        reached.append(opened.run("document.activeElement.id"))
    assert {"play", "scrub", "room", "plan", "timeline"} <= set(reached)
    room = opened.each("#room .floor", "each.getAttribute('d')")
    opened.find("#room").send_keys(Keys.LEFT)
    assert opened.each("#room .floor", "each.getAttribute('d')") != room
    opened.find("#timeline").send_keys(Keys.RIGHT, Keys.DOWN)
    opened.wait_for("document.getElementById('clock').value == '0:00:02.4'")
    assert opened.texts("#person h3") == ["Person 0"]
    opened.find("[data-draw=zones]").send_keys(Keys.ENTER)
    opened.press(Keys.ENTER, Keys.RIGHT, Keys.ENTER, Keys.UP, Keys.ENTER)
    opened.find("#shape [name=name]").send_keys(Keys.ENTER)
    assert "corners = [[0, 0], [0.25, 0], [0.25, 0.25]]" in opened.texts("#snippet pre")[0]


def test_labels_are_whole_apart_and_legible_in_the_users_colour_scheme(opened):
    assert {f"1 {LONG_ROLE}", "local anaesthetic"} <= set(opened.texts("#timeline text"))
    boxes = opened.each("#timeline text", "each.getBoundingClientRect().toJSON()")
    [frame] = opened.each("#timeline", "each.getBoundingClientRect().toJSON()")
    assert all(frame["left"] <= box["left"] and box["right"] <= frame["right"] for box in boxes)
    for a, b in combinations(boxes, 2):
        assert a["right"] <= b["left"] or b["right"] <= a["left"] or abs(a["top"] - b["top"]) > 12
    assert opened.run("document.documentElement.scrollWidth") <= 1280

    def luminance(css):
        channels = np.array(re.findall(r"\d+", css)[:3], float) / 255
        return ((channels + 0.055) / 1.055) ** 2.4 @ (0.2126, 0.7152, 0.0722) + 0.05

    card = luminance(opened.each(".card", "getComputedStyle(each).backgroundColor")[0])
    assert (card < 0.5) == opened.run("matchMedia('(prefers-color-scheme: dark)').matches")
    inks = opened.each("h2, small, th, td a, .mark", "getComputedStyle(each).color")
    inks += opened.each(".figure text:not(.marker *)", "getComputedStyle(each).fill")
    assert min(max(card / ink, ink / card) for ink in map(luminance, set(inks))) >= 4.5


def test_tables_sort_and_save_and_figures_save(opened, reported):
    people = table(reported, "people")
    for _ in range(2):
        opened.click("#people [data-column=walked_m] button")
    farthest_first = people.sort_values("walked_m", ascending=False, kind="stable")
    assert opened.column("people", "person") == list(farthest_first.person)
    saved = pd.read_csv(opened.download("[data-table=people]"))
    for column in ("person", "last_s", "walked_m", "zone_table_s"):
        np.testing.assert_allclose(saved[column], farthest_first[column], atol=1e-3)

    opened.seek(120)
    drawing = opened.download("[data-figure=timeline][data-format=svg]").read_text()
    assert LONG_ROLE in drawing
    assert not re.search(r"var\(|class=|light-dark", drawing)
    picture = Image.open(opened.download("[data-figure=plan][data-format=png]")).convert("RGB")
    colours = {f"#{bytes(own).hex()}" for count, own in picture.getcolors(2**24) if count > 500}
    assert {"#ffffff", colour(opened.each("#plan .marker", "+each.dataset.person")[-1])} <= colours


def test_it_prints_every_row_with_the_markers_in_their_places(opened, reported):
    opened.seek(120.5)
    assert opened.each(".scrolls:has(#visits)", "each.scrollHeight > each.clientHeight") == [True]
    paper = opened.print()
    text = " ".join(" ".join(sheet.get_textpage().get_text_range() for sheet in paper).split())
    for cells in opened.each(
        "#visits tbody tr, #people tbody tr", "[...each.cells].map((cell) => cell.textContent)"
    ):
        assert " ".join(cells[:3] if ":" in cells[0] else cells[3:]).strip() in text

    words, scale = paper[0].get_textpage(), 3

    def ticks(number):
        """Where on the paper this number stands: x on the lower axis, and y on the left one."""
        starts = (start for start, _ in iter(words.search(number).get_next, None))
        boxes = sorted(words.get_charbox(start + 1) for start in starts)
        (_, bottom, _, top), (left, *_) = boxes[0], boxes[-1]
        return np.array([left, (bottom + top) / 2])

    metre = ticks("-1") - ticks("-2")
    pixels = paper[0].render(scale, rev_byteorder=True).to_numpy()[::-1, :, :3].astype(int)
    for row in table(reported, "positions").query("time_s == 120").itertuples():
        x, y = (scale * (ticks("-1") + metre * (row.x_m + 1, row.y_m + 1))).round().astype(int)
        off = pixels[y - 15 : y + 15, x - 15 : x + 15] - [*bytes.fromhex(colour(row.person)[1:])]
        assert (np.abs(off).max(axis=2) < 8).mean() > 0.3


def test_names_stay_text_and_missing_video_is_no_empty_room(page, tmp_path, work):
    name, zone = f"{HOSTILE} #1?", f"=</script>{HOSTILE}"
    room = keypoint_room(tmp_path / "archive" / name, duration_s=4, cameras=5, turnover=False)
    for file in (room / "keypoints.parquet", room / "frames.parquet"):
        pq.write_table(pq.read_table(file, filters=pc.field("frame") / 25 != 2), file)
    (room / "scrubtrack.toml").write_text(
        f"zones.'{zone}' = [[0, 0], [1, 0], [1, 1]]\npoints.'{zone}' = [0, 0, 1]\n"
        f"doors.'{zone}'.posts = [[-4, 0], [-4, 1]]"
    )
    (room / "phases.csv").write_text(f"phase,start_s,end_s\n{zone},0,1")
    scrubtrack.run(tmp_path / "archive", tmp_path / "out")
    give_role(tmp_path / "out" / name, 1, zone)

    page.open(f"file://{scrubtrack.report(tmp_path / 'out').index}")
    page.click("#recordings a")
    page.wait_for("document.getElementById('plan') && document.body.dataset.ready")
    assert page.texts("h1") == [name]
    for labels in ("#people th", "#people td", "#phases td", "#doors td"):
        assert zone in page.texts(labels)
    assert page.texts("#plan text").count(zone) == 3
    assert {zone, f"1 {zone}", f"in {zone}"} <= set(page.texts("#timeline text"))
    assert page.texts("img, b, svg a") == []
    assert f"'{zone}" in set(pd.read_csv(page.download("[data-table=people]")).role)

    assert not page.find("#blind").is_displayed()
    page.seek(2.5)
    assert page.find("#blind").is_displayed()
    assert page.texts("#room .body") == []
    assert page.run("JSON.parse(data.textContent).counts.staff") == [2, 2, None, 2]


def test_between_stills_the_latest_is_shown_with_its_time(page, tmp_path, work):
    out = finish(tmp_path, duration_s=300, fps=1 / 60)
    page.open(f"file://{scrubtrack.report(out / CASE).recordings[0].files[0]}#t=100")
    assert (page.texts("#clock"), page.find("#blind").is_displayed()) == (["0:01:00.0"], False)
    assert (
        len(page.texts("#plan .marker")) == len(table(out, "positions").query("time_s == 60")) > 0
    )
    page.find("#scrub").send_keys(Keys.RIGHT)
    page.wait_for("document.getElementById('clock').value == '0:02:00.0'")
