"""The settings of the identity stage."""

from pydantic import Field

from scrubtrack_operators.model.settings import Section


class IdentitySettings(Section):
    """The `[identity]` table.

    Attributes:
        enabled: whether tracks are resolved into people. Left out, they are for the default
            method and not for `jiang2022`, whose own tracking is what the thesis compares.
        min_probability: how sure it must be that somebody has come back. Raising it hands fewer
            identities to the wrong person, and splits more people in two.
        use_place: whether it counts where people work, and where they left and came back.
        max_still_s: how long something may hang upright without moving and still be a person.
            Raising it keeps more coats and aprons; lowering it risks somebody who only watches.
    """

    enabled: bool | None = None
    min_probability: float = Field(0.7, gt=0.5, le=1)
    use_place: bool = True
    max_still_s: float = Field(600, ge=30)
