"""The examples in the pages about analysis, run in the order in which they are printed."""

import re
import shlex
import shutil
from pathlib import Path

import duckdb

import scrubtrack
from scrubtrack_operators.analysis.settings import AnalysisSettings
from scrubtrack_operators.sources.text import read_toml
from tests.graph.command import call
from tests.graph.studies import CASE, finish

DOCS = Path(__file__).parents[2] / "docs"
EVERYWHERE = ("recording", "quality", "person", "role", "staff")


def page(name):
    return (DOCS / f"{name}.md").read_text(encoding="utf-8")


def run_example(language, text):
    if language == "toml":
        Path(text.splitlines()[0].removeprefix("# ")).write_text(text, encoding="utf-8")
    elif language == "csv":
        Path("archive", CASE, "phases.csv").write_text(text, encoding="utf-8")
    elif language == "sql":
        assert duckdb.connect().sql(text).fetchall()
    elif language == "python":
        exec(text, {})
    else:
        text = re.sub(r"--start \S+ --end \S+", "--end 0.1", text)  # the recording is short
        for program, *arguments in map(shlex.split, text.splitlines()):
            if program == "rm":
                shutil.rmtree(arguments[-1])
            else:
                assert (program, call(*arguments)) == ("scrubtrack", 0)


def run_page(name):
    examples = re.findall(r"^```(\w+)\n(.*?)^```", page(name), re.DOTALL | re.MULTILINE)
    assert examples
    for language, text in examples:
        run_example(language, text)


def test_the_examples_run_and_the_tables_have_the_columns_listed(tmp_path, work, monkeypatch):
    monkeypatch.chdir(tmp_path)
    out = finish(tmp_path, [CASE, "lab1/case-0413"])
    for name in ("corrections", "analysis"):
        run_page(name)
    scrubtrack.analyze(out)
    run_page("tables")
    run_page("report")

    with Path("archive/lab1/scrubtrack.toml").open("rb") as file:
        assert AnalysisSettings(**read_toml(file, "")["analysis"]) == AnalysisSettings()
    assert scrubtrack.read_table(out, "phases", only=CASE)["end_s"].to_pylist() == [310.5, 1250]
    rows = re.findall(r"^\| `(\w+)\.parquet` \|.*?\|(.*)\|$", page("tables"), re.MULTILINE)
    assert len(rows) == 8
    for table, listed in rows:
        for column in scrubtrack.read_table(out, table).column_names:
            generic = re.sub("table|supplies|chest", "<name>", column)
            generic = re.sub(r"^(trunk|neck|\w+_arm)_", "<angle>_", generic)
            assert column in EVERYWHERE or f"`{generic}`" in listed

    run_page("sharing")
    left = [file.read_bytes() for file in out.rglob("*") if file.is_file()]
    assert not any(b"case-0412" in data for data in left)
