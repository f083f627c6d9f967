"""Segments that are named by a wall clock, which jumps as summer time begins and ends."""

from contextlib import suppress
from dataclasses import dataclass
from zoneinfo import ZoneInfo

import numpy as np

from scrubtrack_operators.model.arrays import Bools, Floats
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.sources.times import wall_time

# One zone for each night and hour at which clocks change.
_RULES = (
    *("Europe/London", "Europe/Berlin", "Europe/Helsinki", "America/New_York", "America/Havana"),
    *("America/Santiago", "Australia/Sydney", "Pacific/Auckland", "Asia/Jerusalem", "Asia/Beirut"),
    "Africa/Cairo",
)
# Names are rounded to the second, and recorders lose a little at each cut.
_ROUNDING_S, _SEAMLESS_S = 0.999, 10.0
_BEAM = 32
_SET_ZONE = 'Set timezone in [input], as in timezone = "Europe/Berlin".'


@dataclass(frozen=True, eq=False)
class WallClockSegments:
    """One camera's files, in the natural order of their names.

    Attributes:
        shown_s: (N,) the time in each name, counted as if it were UTC.
        lengths_s: (N,) 0 for a file that can't be read.
    """

    camera: str
    shown_s: Floats
    lengths_s: Floats

    def in_zone(self, timezone: str) -> Floats:
        """When each began, in UTC. In the hour that comes twice, continuity tells which it was."""
        first_s, second_s = readings_s(self.shown_s, timezone)
        if (second_s < first_s).any():
            raise self._unplaceable(timezone)
        best_s, *others_s = self._arrangements_s(first_s, second_s)
        for other_s in others_s:
            if np.ptp(other_s - best_s) and self._misfit(other_s) < self._misfit(best_s) + 1e-3:
                raise self._unplaceable(timezone)
        return best_s

    def by_continuity(self) -> Floats:
        """`shown_s`, but carried on through a change of the clocks that the segments show."""
        plain_s = np.abs(self._gaps_s(self.shown_s)).sum()
        if plain_s < _SEAMLESS_S:
            return self.shown_s
        better = []
        for timezone in (each for each in _RULES if changes_within(self.shown_s, each)):
            starts_s = self._arrangements_s(*readings_s(self.shown_s, timezone))[0]
            if np.abs(self._gaps_s(starts_s)).sum() < plain_s - _SEAMLESS_S:
                better.append(timezone)
        for timezone in better:
            with suppress(UserError):
                starts_s = self.in_zone(timezone)
                shifts_s = (starts_s - self.shown_s)[starts_s.argsort(kind="stable")]
                at_change_s = self._gaps_s(starts_s)[np.abs(np.diff(shifts_s)) > 1]
                if np.abs(at_change_s).max() < _SEAMLESS_S:
                    return np.asarray(starts_s - shifts_s[0])
        if better:
            raise unknown_change(self.camera)
        return self.shown_s

    def _arrangements_s(self, first_s: Floats, second_s: Floats) -> list[Floats]:
        """The likeliest choices between each segment's two readings, best first."""
        choices: list[Bools | bool] = [*self._second_passes(first_s, second_s), False, True]
        return sorted((np.where(each, second_s, first_s) for each in choices), key=self._misfit)

    def _second_passes(self, first_s: Floats, second_s: Floats) -> list[Bools]:
        """A beam search that deals the repeated hour's segments out to its two passes."""
        order = self.shown_s.argsort(kind="stable")
        twice = order[(second_s > first_s)[order]]
        if not len(twice):
            return []
        earlier = first_s < first_s[twice[0]]
        reach_s = (first_s + self.lengths_s)[earlier].max() if earlier.any() else np.nan
        # Each is a misfit, the two passes' ends (NaN, which fits anything, if not begun), and
        # a bit for each segment.
        beam = [(0.0, (float(reach_s), np.nan), 0)]
        for position, index in enumerate(twice.tolist()):
            # Of two files with one time, the recorder has marked the later, as with " (1)".
            same = twice[self.shown_s[twice] == self.shown_s[index]].tolist()
            extended = []
            for misfit, ends_s, bits in beam:
                for second in (0, 1) if len(same) == 1 else (int(index != same[0]),):
                    start_s = float((first_s, second_s)[second][index])
                    end_s = start_s + float(self.lengths_s[index])
                    extended.append(
                        (
                            misfit + max(0, abs(start_s - ends_s[second]) - _ROUNDING_S) ** 0.5,
                            (ends_s[0], end_s) if second else (end_s, ends_s[1]),
                            bits | second << position,
                        )
                    )
            # A recording that began in the first pass has its lowest names in the second.
            beam = sorted(extended, key=lambda each: (each[0], -each[2].bit_count()))[:_BEAM]
        return [
            np.isin(range(len(order)), [n for i, n in enumerate(twice) if bits >> i & 1])
            for _, _, bits in beam
        ]

    def _gaps_s(self, starts_s: Floats) -> Floats:
        order = starts_s.argsort(kind="stable")
        return np.diff(starts_s[order]) - self.lengths_s[order[:-1]]

    def _misfit(self, starts_s: Floats) -> float:
        """The root makes one long gap likelier than many short ones."""
        return float(np.sqrt(np.maximum(0, np.abs(self._gaps_s(starts_s)) - _ROUNDING_S)).sum())

    def _unplaceable(self, timezone: str) -> UserError:
        return UserError(
            f"The clocks of {timezone} changed while {self.camera} recorded, and the names of its "
            "segments don't tell which came before that and which after. If its recorder ignores "
            'summer time, set a fixed timezone, as "Etc/GMT-1" for UTC+1. Otherwise write the '
            "offset in each name, as in 2024-10-27_02-15-00+0200.mp4."
        )


def readings_s(shown_s: Floats, timezone: str) -> tuple[Floats, Floats]:
    """The earlier and the later time in UTC at which the clocks of `timezone` showed each.

    They are mostly equal. For a time that was skipped, the two are the wrong way round.
    """
    moments = [wall_time(each).replace(tzinfo=ZoneInfo(timezone)) for each in shown_s.tolist()]
    first_s, second_s = np.array([[m.replace(fold=n).timestamp() for m in moments] for n in (0, 1)])
    return first_s, second_s


def changes_within(shown_s: Floats, timezone: str | None) -> bool:
    """Whether the clocks of `timezone`, or those of any zone, changed about these times."""
    ends_s = np.array([shown_s.min(), shown_s.max()])
    zones = [timezone] if timezone else _RULES
    return any(np.ptp(np.array(readings_s(ends_s, each)) - ends_s) > 1 for each in zones)


def unknown_change(camera: str) -> UserError:
    return UserError(
        f"Summer time may have begun or ended while {camera} recorded, and the times in its names "
        f"don't show it for certain. {_SET_ZONE}"
    )
