"""The settings of the camera stage."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from scrubtrack_operators.model.limits import MAX_DETECTIONS_A_VIEW
from scrubtrack_operators.model.settings import Section

Share = Annotated[float, Field(gt=0, le=1)]


class PerceptionSettings(Section):
    """How people are found, followed and posed in one camera's pictures.

    Attributes:
        fps: about how many pictures a second are used; unset, all. Lowering it saves time in
            proportion, and makes it harder to tell who is who.
        detect_every_s: how often the detector runs; between, boxes follow the poses. Raising it
            saves the detector's time, and finds people later. 0 runs it on every picture.
        skip_empty_s: how long the detector is skipped while an empty room's picture stays the same.
            Raising it saves more, and is slower to find somebody motionless whom it missed.
        precision: "half" takes 16-bit floats where the device has them and they find the same
            in a video's first people. "full" always takes 32.
        pad_to_square: give the detector its whole square, as OpenMMLab does, and not just the
            part that the picture fills.
        compile: on a GPU, run the networks through `torch.compile` too.
        decoder: "nvdec" decodes on the GPU, which spares cores. It does not notice damage within
            a picture, which the CPU's decoder leaves out as missing video.
        detector_size_px: the side of the square that pictures are shrunk into, a multiple of 32.
            Unset, it is the model's own, or 640. Raising it finds smaller people, at a cost that
            grows with its square.
        person_score: a box this good is kept, and starts a track if it continues none. Raising it
            drops false people, and true ones who are gowned or half hidden.
        tracked_score: a poorer box, down to this score, is kept only if it continues a track.
            Raising it ends tracks sooner behind equipment, and on false boxes too.
        duplicate_iou: of two boxes that overlap by more, the poorer goes. Raising it keeps people
            who stand behind each other, and more second boxes on one person.
        max_people: the most boxes taken from a picture, best first. Raising it lets a crowd, or
            a confused detector, cost more time.
        match_iou: the overlap with a track's predicted box that continues the track. Raising it
            swaps fewer neighbours, and breaks the tracks of people who move fast.
        lost_track_s: how long a track waits for its person. Raising it bridges longer
            occlusions, and hands more identities to whoever comes by next.
        flip_test: average each pose with that of the mirrored crop, at twice the pose net's cost.
        skeleton: the pose model's joints, as a known name or as a list in the order of its
            outputs. Unset, they are those that the model names, or COCO's if there are 17.
        batch_frames: pictures worked on together; unset, 64 on a GPU and 8 on a CPU. Raising it
            fills the networks' batches better, and takes more memory.
        batch_pictures: the most pictures given to the detector at once on a GPU. It is halved
            whenever memory runs out.
        batch_crops: the same for people given to the pose net.
    """

    fps: float | None = Field(default=None, ge=0.001, le=1000)
    detect_every_s: float = Field(default=0.2, ge=0, le=1)
    skip_empty_s: float = Field(default=2.0, ge=0)
    precision: Literal["half", "full"] = "half"
    pad_to_square: bool = False
    compile: bool = False
    decoder: Literal["cpu", "nvdec"] = "cpu"
    detector_size_px: int | None = Field(default=None, ge=32, le=4096, multiple_of=32)
    person_score: Share = 0.4
    tracked_score: Share = 0.2
    duplicate_iou: Share = 0.45
    max_people: int = Field(default=50, ge=1, le=MAX_DETECTIONS_A_VIEW)
    match_iou: Share = 0.2
    lost_track_s: float = Field(default=1.0, ge=0)
    flip_test: bool = False
    skeleton: Literal["coco-17", "upper-body-9", "halpe-26"] | tuple[str, ...] | None = None
    batch_frames: int | None = Field(default=None, ge=1, le=1024)
    batch_pictures: int = Field(default=16, ge=1, le=1024)
    batch_crops: int = Field(default=128, ge=1, le=4096)

    def frames_at_once(self, device: str) -> int:
        return self.batch_frames or (8 if device == "cpu" else 64)

    @property
    def decisive(self) -> dict[str, Any]:
        """Those that change a picture's keypoints. Defaults are left out, so that a release with
        one more setting finds the same, and so is `fps`, many values of which pick the same."""
        speed_alone = {"batch_frames", "batch_pictures", "batch_crops", "compile", "decoder"}
        return self.model_dump(exclude_defaults=True, exclude={*speed_alone, "fps"})

    @model_validator(mode="after")
    def _scores_are_in_order(self) -> Self:
        if self.tracked_score > self.person_score:
            raise ValueError("tracked_score must not be above person_score")
        return self
