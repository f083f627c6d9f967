import re
import shutil

import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from selenium.webdriver import ActionChains, Keys

import scrubtrack
from scrubtrack_operators.visualization.drawing import colour
from scrubtrack_operators.visualization.report.pages import recording_page
from tests.analysis.scenes import RIG, Scene
from tests.graph.browser import BROWSER, DRIVER, chromium, open_page, wait_for
from tests.graph.command import call
from tests.graph.recordings import keypoint_room, snapshot
from tests.graph.studies import CASE, finish, give_role

HOSTILE = '<img src=x onerror=alert(1)><b>&amp;<a href="x">%{y}'


@pytest.fixture(scope="module")
def browser():
    if not (BROWSER and DRIVER):
        pytest.skip("needs chromium and chromedriver on PATH")
    with chromium() as opened:
        yield opened


def find(browser, selector):
    return browser.find_element("css selector", selector)


def texts(browser, selector):
    script = "return [...document.querySelectorAll(arguments[0])].map((each) => each.textContent)"
    return [text.strip() for text in browser.execute_script(script, selector)]


def stage(browser):
    return browser.execute_script("return document.getElementById('stage').toDataURL()")


def colours_on_stage(browser):
    """Those of the three people that fill some pixels."""
    script = """
        const canvas = document.getElementById("stage");
        const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
        const counts = new Map();
        for (const pixel of new Uint32Array(data.buffer)) {
            counts.set(pixel, (counts.get(pixel) ?? 0) + 1);
        }
        return [...counts].filter(([, count]) => count > 20).map(([pixel]) => pixel);
    """
    seen = {f"#{pixel.to_bytes(4, 'little')[:3].hex()}" for pixel in browser.execute_script(script)}
    return seen & {colour(person) for person in range(3)}


def point_at(browser, x, y):
    """Move to a spot of the floor plan, going by where Plotly drew its axes."""
    script = """
        const { xaxis, yaxis } = document.getElementById("plan")._fullLayout;
        const { clientWidth, clientHeight } = document.getElementById("markers");
        return [xaxis._offset + xaxis.l2p(arguments[0]) - clientWidth / 2,
                yaxis._offset + yaxis.l2p(arguments[1]) - clientHeight / 2].map(Math.round);
    """
    offset = browser.execute_script(script, x, y)
    return ActionChains(browser, 0).move_to_element_with_offset(find(browser, "#markers"), *offset)


def test_the_page_plays_scrubs_turns_and_tells_coordinates(tmp_path, work, browser):
    folder = finish(tmp_path) / CASE
    assert call("report", folder) == 0
    open_page(browser, shutil.move(folder / "report.html", tmp_path / "alone.html"))
    assert colours_on_stage(browser) == {colour(person) for person in range(3)}
    assert len(browser.find_elements("css selector", "#plan .hm image")) == 1
    assert len(texts(browser, "#errors .bartext")) == len(texts(browser, "#coverage .bartext")) == 5
    assert sum("patient" in label for label in texts(browser, "#presence .ytick")) == 1

    point_at(browser, 3, -2).click().perform()
    shown = re.findall(r"-?[\d.]+", find(browser, "#pointer").text)
    assert [float(each) for each in shown] == pytest.approx([3, -2], abs=0.04)
    assert find(browser, "#picked pre").text == f"[zones]\nnew_zone = [[{', '.join(shown)}]]"
    find(browser, "#picked button").click()

    first = stage(browser)
    find(browser, "#play").click()
    wait_for(browser, "document.getElementById('clock').value == '0:00:01.9'")
    wait_for(browser, "document.getElementById('play').textContent == 'Play'")
    assert stage(browser) != first
    find(browser, "#scrub").send_keys(Keys.HOME)
    assert (find(browser, "#clock").text, stage(browser)) == ("0:00:00.0", first)
    ActionChains(browser, 0).drag_and_drop_by_offset(find(browser, "#stage"), 80, 20).perform()
    assert stage(browser) != first

    pose = pq.read_table(folder / "poses3d.parquet").to_pandas().query("person == 1").iloc[0]
    point_at(browser, float(pose.stomach_x), float(pose.stomach_y)).click().perform()
    correction = f"[[role]]\n{find(browser, '#picked pre').text}\nrole = 'nurse'"
    (folder / "corrections.toml").write_text(correction)
    scrubtrack.analyze(folder)
    assert scrubtrack.read_table(folder, "people")["role"][1].as_py() == "nurse"

    assert browser.execute_script("return performance.getEntriesByType('resource')") == []
    assert [entry for entry in browser.get_log("browser") if entry["level"] == "SEVERE"] == []


def test_names_stay_text_and_missing_video_is_no_empty_room(tmp_path, work, browser):
    name, zone = f"{HOSTILE} #1?", f"</script>{HOSTILE}"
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

    browser.get(f"file://{scrubtrack.report(tmp_path / 'out').index}")
    find(browser, "#recordings a").click()
    wait_for(browser, "document.body.dataset.ready")
    assert texts(browser, "h1") == [name]
    for labels in ("#people th", "#people td", "#phases td", "#counts .legendtext"):
        assert zone in texts(browser, labels)
    assert texts(browser, "#plan text").count(zone) == 3
    assert {zone, f"1 {zone}"} <= set(texts(browser, "#presence text"))
    assert texts(browser, "img, b, svg a") == []

    counts = browser.execute_script("return document.getElementById('counts').data[0].y")
    assert counts == [2, 2, 2, 2, None, None, 2, 2]
    assert not find(browser, "#blind").is_displayed()
    width = find(browser, "#counts").size["width"]
    clicking = ActionChains(browser, 0).move_to_element_with_offset
    clicking(find(browser, "#counts"), width // 8, 0).click().perform()
    wait_for(browser, "!document.getElementById('blind').hidden")
    assert colours_on_stage(browser) == set()


def test_the_index_has_the_worst_first_and_forgets_a_deleted_recording(tmp_path, work):
    keypoint_room(tmp_path / "archive" / "poor", cameras=5, faults={"noise_m": 0.05})
    out = finish(tmp_path, ["good"])
    (keypoint_room(tmp_path / "archive" / "unreadable") / "keypoints.parquet").write_text("no")
    scrubtrack.run(tmp_path / "archive", out)
    scrubtrack.report(out)
    index = (out / "report.html").read_text()
    assert re.findall(r'href="(.*?)"', index) == ["./poor/report.html", "./good/report.html"]
    assert index.index("is not a readable Parquet file") < index.index("./poor/")

    shutil.rmtree(out / "poor")
    scrubtrack.report(out)
    assert "poor" not in pq.read_table(out / "recordings.parquet")["recording"].to_pylist()
    assert not any(
        b"poor" in data for file, data in snapshot(out).items() if "good" not in file.parts
    )
    for name in ("good", "unreadable"):
        shutil.rmtree(out / name)
    assert call("report", out) == 0
    assert not any(b"good" in data for data in snapshot(out).values())


@pytest.mark.parametrize("scene", [Scene(0), Scene(0.1), Scene(5, blind=(0, 5))])
def test_a_recording_with_next_to_no_video_has_a_page(scene):
    how = {"scores": [], "phases": [], "notes": [], "index_link": ""}
    page = recording_page("case", scene.workflow(), RIG, scene.floor, **how)
    most = re.search(r"Most staff at once</dt><dd>(.*?)</dd>", page)[1]
    assert most == ("0" if len(scene.watched) else "–")


def test_new_zones_give_a_new_page(tmp_path, work):
    out = finish(tmp_path)
    scrubtrack.report(out)
    (tmp_path / "archive" / "scrubtrack.toml").write_text("zones.bench = [[2, 0], [4, 0], [4, 3]]")
    scrubtrack.analyze(out)
    assert not (out / CASE / "report.html").exists()
    scrubtrack.report(out)
    assert "<th>bench</th>" in (out / CASE / "report.html").read_text(encoding="utf-8")
