"""`scrubtrack export --csv` and `--trc`."""

from collections.abc import Sequence

from scrubtrack.cli.display import say
from scrubtrack.cli.outcomes import conclude, counting


def export_tables(
    out: str, *, trc: bool, tables: Sequence[str], filled: bool, only: Sequence[str]
) -> None:
    from scrubtrack.api.interchange import export_csv, export_trc

    with counting("Exporting") as listener:
        if trc:
            outcomes = export_trc(out, filled=filled, only=only, on_outcome=listener)
        else:
            outcomes = export_csv(out, tables, only=only, on_outcome=listener)
    files = [file for each in outcomes for file in each.files]
    say(f"Wrote {len(files):,} file(s)" + (f", such as {files[0]}" if files else "."))
    if doubtful := [each.recording for each in outcomes if each.quality == "doubtful"]:
        say(f"Marked as doubtful: {', '.join(doubtful)}")
    conclude(outcomes)
