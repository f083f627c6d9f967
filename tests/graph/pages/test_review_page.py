"""The pages under `scrubtrack review`, from a click to the files and the tables."""

import tomllib

import numpy as np
import pytest
from selenium.webdriver import Keys

import scrubtrack
from tests.graph.recordings import snapshot
from tests.graph.studies import CASE


@pytest.fixture
def reviewing(page, out):
    archive = snapshot(out.parent / "archive")
    with scrubtrack.review(out) as server:
        page.open(server.url)
        page.click("#recordings a")
        page.wait_for("document.getElementById('plan') && document.body.dataset.ready")
        yield page
    assert snapshot(out.parent / "archive") == archive


def table(out, name):
    return scrubtrack.read_table(out, name).to_pandas()


def test_the_room_is_drawn_adjusted_and_undone(reviewing, out):
    page, file = reviewing, out / "lab1" / "scrubtrack.toml"
    page.click("details:has(#shapes) summary")
    assert "Added the door" in page.save("#shapes [aria-label^=Accept]")
    assert (
        len(page.column("crossings", "person"))
        == sum(table(out, "events").kind == "door_crossing")
        > 0
    )

    page.click("#shapes [data-name=table]")
    page.click_floor(1.7, 1.1, drag_to=(3, 2.5))
    before_s = page.column("people", "zone_table_s")
    assert "Adjusted the zone table" in page.save("#shape [type=submit]")
    np.testing.assert_allclose(
        tomllib.loads(file.read_text())["zones"]["table"][2], (3, 2.5), atol=0.04
    )
    assert page.column("people", "zone_table_s") == pytest.approx(
        list(table(out, "people").zone_table_s), abs=1e-3
    )
    assert sum(page.column("people", "zone_table_s")) > sum(before_s)

    page.click("[data-draw=zones]")
    for corner in ((2, -2), (3, -1), (3, -2), (2, -1)):
        page.click_floor(*corner)
    assert "crosses itself" in page.save("#shape [type=submit]")
    page.press(Keys.ESCAPE)
    page.save("#undo")
    assert page.column("people", "zone_table_s") == before_s
    page.save("#undo")
    assert (file.exists(), page.texts("#crossings")) == (False, [])


def test_people_phases_and_the_decision_are_corrected(reviewing, out):
    page = reviewing
    page.click("#people [data-choose='1']")
    for role in ("nurse", "scrub nurse"):
        page.fill("#person [name=role]", role)
        page.save("#person [name=give]")
    assert page.column("people", "role")[1] == table(out, "people").role[1] == "scrub nurse"
    page.seek(table(out, "positions").query("person == 1").time_s.iloc[20])
    page.save("#person [name=split]")
    piece = max(page.column("people", "person"))
    page.click(f"#people [data-choose='{piece:.0f}']")
    page.find("#person option[value='1']").click()
    page.save("#person [name=merge]")
    assert page.texts("#person h3") == ["Person 1"]
    assert piece not in page.column("people", "person")
    page.click("#people [data-choose='2']")
    page.save("#person [name=drop]")
    assert 2 not in set(table(out, "people").person)
    page.click("details:has(#corrections) summary")
    page.save("#corrections [aria-label^='Remove: Dropped']")
    assert 2 in page.column("people", "person")

    page.click("details:has(#phase) summary")
    page.seek(75)
    page.fill("#phase [name=phase]", "access")
    page.fill("#phase [name=start]", "0:30")
    page.click("[data-now=end]")
    page.save("#phase [type=submit]")
    assert (out / CASE / "phases.csv").read_text() == "phase,start_s,end_s\naccess,30,75\n"
    assert page.column("phases", "phase") == ["access"]

    page.fill("#reason", "converted to open surgery")
    page.save("[data-include=false]")
    page.click(".brand a")
    page.wait_for("document.getElementById('recordings')")
    assert page.column("recordings", "study") == ["excluded"]
    assert "converted to open surgery" in page.column("recordings", "remarks")[0]


def test_the_pictures_follow_the_playhead(page, archive, networks, work, tmp_path):
    scrubtrack.run(archive, tmp_path / "out", **networks)
    with scrubtrack.review(tmp_path / "out" / "lab1" / "case-1") as server:
        page.open(server.url)
        page.seek(0.4)
        shown = "document.querySelectorAll('[data-time=\"0.4\"] img')"
        page.wait_for(f"[...{shown}].filter((each) => each.naturalWidth).length == 3")
        page.click("#show-room")
        page.wait_for("document.querySelector('#room .body')?.getBoundingClientRect().height > 20")


def test_a_link_is_looked_at_and_answered(reviewing, out):
    page, visits = reviewing, table(out, "visits")
    links, people = page.texts("#links li"), len(page.column("people", "person"))
    joined = f"#links li:nth-child({1 + ['joined' in text for text in links].index(True)})"
    page.click(f"{joined} a:last-child")
    person = int(page.wait_for("document.querySelector('#person h3').textContent").split()[1])
    time_s = float(page.find("#scrub").get_attribute("value"))
    returns_s = visits[visits.person == person].start_s.iloc[1:]
    assert ((time_s - returns_s).between(0, 2.5)).any()
    page.save(f"{joined} [aria-label^=Different]")
    assert len(page.texts("#links li")) == len(links) - 1
    assert len(page.column("people", "person")) == people + 1
    page.save("#undo")
    assert page.save(f"{joined} [aria-label^=Same]").startswith("Confirmed")
    assert len(page.texts("#links li")) == len(links) - 1
    assert len(page.column("people", "person")) == people
