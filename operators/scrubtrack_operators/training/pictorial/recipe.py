"""How a mixture of parts is trained."""

from typing import Self

from pydantic import Field, model_validator

from scrubtrack_operators.model.settings import Section
from scrubtrack_operators.model.skeleton import UPPER_BODY_9
from scrubtrack_operators.perception.pictorial.cells import Descriptor
from scrubtrack_operators.perception.pictorial.model import MAX_TYPES
from scrubtrack_operators.training.pictorial.anatomy import PARENTS, ROOT


class PartsRecipe(Section):
    """Everything that decides what training makes of some labels.

    Attributes:
        descriptors: what a cell is described by. `ihog` takes colour, and the others depth.
        joints: the parts. The time that a search takes grows with parts × types.
        types: of each part. Raising it tells more poses apart, and takes more labels.
        epochs: passes over the pictures, each with other scales, turns and clutter.
        validation_share: of the recordings. Raising it measures better and trains on less.
    """

    descriptors: tuple[Descriptor, ...] = Field(min_length=1)
    joints: tuple[str, ...] = UPPER_BODY_9.joints
    types: int = Field(default=10, ge=1, le=MAX_TYPES)
    epochs: int = Field(default=5, ge=1)
    validation_share: float = Field(default=0.2, gt=0, lt=1)
    seed: int = Field(default=0, ge=0, lt=2**31)

    @model_validator(mode="after")
    def _names_a_body(self) -> Self:
        for names in (self.descriptors, self.joints):
            if len(set(names)) < len(names):
                raise ValueError(f"{', '.join(names)} has a name twice. Give each once")
        if unknown := set(self.joints) - {ROOT, *PARENTS}:
            known = ", ".join([ROOT, *PARENTS])
            raise ValueError(f"{min(unknown)!r} can't be a part. Choose among {known}")
        twins = {"left": "right", "right": "left"}
        for side, _, limb in (joint.partition("_") for joint in self.joints):
            if limb and f"{twins[side]}_{limb}" not in self.joints:
                raise ValueError(f"training mirrors pictures, so add {twins[side]}_{limb}")
        if missing := {ROOT, "left_shoulder", "right_shoulder"} - set(self.joints):
            raise ValueError(f"the joints lack {min(missing)}, which the others hang from. Add it")
        return self
