"""`scrubtrack report`."""

from scrubtrack.cli.display import print_json, say
from scrubtrack.cli.options import Json
from scrubtrack.cli.outcomes import Config, Only, Phases, Results, conclude, counting, show_outcomes


def report(
    out: Results,
    only: Only = None,
    config: Config = None,
    phases: Phases = None,
    as_json: Json = False,
) -> None:
    """Analyse, and write web pages that open from disk. They hold no camera pixels."""
    from scrubtrack.api.report import report as write_report

    with counting("Reporting") as listener:
        made = write_report(out, only=only or (), config=config, phases=phases, on_outcome=listener)
    if as_json:
        print_json({"index": made.index and str(made.index), "recordings": made.recordings})
    elif page := made.index or next(
        (each.files[0] for each in made.recordings if each.files), None
    ):
        show_outcomes(made.recordings)
        say(f"Open {page}")
    conclude(made.recordings)
