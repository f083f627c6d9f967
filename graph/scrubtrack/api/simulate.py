"""`simulate`: an archive of made-up cath labs, with everything that is true of them."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

import tomli_w

from scrubtrack.archive.settings import SETTINGS_FILE
from scrubtrack.stages.progress import Observer, Progress, RateMeter
from scrubtrack.store.labels import LabelFolder
from scrubtrack.store.layout import (
    CALIBRATION,
    FRAMES,
    KEYPOINTS,
    TRUTH_2D,
    TRUTH_3D,
    TRUTH_MATCHES,
    TRUTH_VISITS,
)
from scrubtrack.store.paths import Address, StoragePath
from scrubtrack.store.reserving import reserve
from scrubtrack.version import VERSION
from scrubtrack_operators.model.depth import png_bytes
from scrubtrack_operators.simulation import recording as simulator
from scrubtrack_operators.simulation.film import write_video
from scrubtrack_operators.simulation.hospital import USUAL_FPS, FaultLevel, Form, Hospital
from scrubtrack_operators.simulation.recording import SimulatedRecording
from scrubtrack_operators.simulation.renderer import SceneRenderer, Shot
from scrubtrack_operators.simulation.room import RoomSettings
from scrubtrack_operators.simulation.routines import study_settings
from scrubtrack_operators.simulation.truth2d import write_truth2d
from scrubtrack_operators.sources.text import validate


def simulate(
    out: Address,
    *,
    form: Form = "video",
    rooms: int = 2,
    seed: int = 1,
    cameras: int = 5,
    staff: int = 5,
    duration_s: float = 20,
    fps: float | None = None,
    skeleton: Literal["coco17", "upper_body9"] = "coco17",
    width_px: int = 640,
    lens_deg: float = 90,
    depth: bool = False,
    changing_light: bool = False,
    light: float = 1,
    gowns: bool = False,
    procedure: bool = False,
    faults: FaultLevel | None = None,
    observer: Observer | None = None,
) -> tuple[str, ...]:
    """Write `rooms` recordings into the new folder `out`, and return their names.

    No file is ever replaced: the same call again writes only what is missing.

    Args:
        form: "video" or "keypoints" for an archive to run, or "coco" for pictures to train on.
        seed: the first room's, from which the others count up.
        staff: the most who are in a room at once, beside the patient.
        fps: by default 10 for video, 25 for keypoints and 0.1 for COCO.
        lens_deg: how wide the cameras see, give or take 10°. Many depth cameras have about 60°.
        depth: whether the cameras measure depth too, with a sensor's noise and holes.
        changing_light: whether the lights go down now and then.
        light: the share of full light. Below 1, pictures have grain.
        gowns: whether the staff wear hoods, gowns and lead aprons, and the patient a drape.
        procedure: whether the staff are a team with roles, who step out and return, and visitors.
            `staff` is then how many there are in all.
        faults: of the keypoints: "mvor", the default, as bad as in real interventions, or "mild".
    """
    fps = USUAL_FPS.get(form) if fps is None else fps
    sizes = {"rooms": rooms, "cameras": cameras, "staff": staff, "width_px": width_px}
    asked = {"form": form, "seed": seed, "duration_s": duration_s, "fps": fps, "skeleton": skeleton}
    pictures = {"lens_deg": lens_deg, "depth": depth, "changing_light": changing_light}
    pictures |= {"light": light, "gowns": gowns}
    faults = faults or ("mvor" if form == "keypoints" else "mild")
    people = {"procedure": procedure, "faults": faults}
    hospital = validate(Hospital, asked | sizes | pictures | people, "The call")
    room_settings, root = hospital.room_settings(), StoragePath.parse(out)
    reserve(root / "simulation.toml", {"scrubtrack": VERSION, **hospital.model_dump()})
    recorder = _Recorder(hospital, observer or Observer())
    if form == "coco":
        _write_labels(room_settings, LabelFolder(root), recorder)
    else:
        for name, settings in room_settings.items():
            _write_recording(simulator.simulate(settings), root / name, form, recorder)
    return tuple(room_settings)


class _Recorder:
    """Renders the pictures, and reports the progress."""

    def __init__(self, hospital: Hospital, observer: Observer) -> None:
        self._hospital, self._observer = hospital, observer
        self.has_depth = hospital.depth
        self._rendered, self._rate = 0, RateMeter()

    def shots(self, recording: SimulatedRecording, camera: str) -> Iterator[Shot]:
        hospital = self._hospital
        rooms, per_room = hospital.rooms, len(recording.timeline) * len(recording.rig)
        renderer = SceneRenderer(
            recording,
            hospital.width_px,
            hospital.changing_light,
            light=hospital.light,
            gowns=hospital.gowns,
        )
        for shot in renderer.shots(camera):
            yield shot
            self._rendered += 1
            speed = self._rate.read(self._rendered, finished=False)
            done = Progress(
                self._rendered, rooms * per_room, speed, self._rendered // per_room, rooms
            )
            self._observer.progress(done)


def _write_recording(
    recording: SimulatedRecording, folder: StoragePath, form: Form, recorder: _Recorder
) -> None:
    videos = {f"{camera}.mp4": camera for camera in recording.rig.names if form == "video"}
    inputs = list(videos) or [TRUTH_MATCHES, FRAMES, KEYPOINTS]
    present = set(folder.listing().files)
    wanted = (CALIBRATION, TRUTH_3D, TRUTH_2D, TRUTH_VISITS, *inputs)
    missing = [name for name in wanted if name not in present]
    if SETTINGS_FILE not in present and (settings := _settings(recording, recorder.has_depth)):
        (folder / SETTINGS_FILE).write(tomli_w.dumps(settings).encode())
    if recorder.has_depth:
        frames = len(recording.timeline)
        missing += [
            name
            for name, camera in videos.items()
            if name in present and len(_depth_folder(folder, camera).listing().files) < frames
        ]
    if not missing:
        return
    with TemporaryDirectory() as scratch:
        recording.write(Path(scratch))
        write_truth2d(recording, Path(scratch, TRUTH_2D))
        for name in missing:
            if name in videos:
                shots = recorder.shots(recording, videos[name])
                if recorder.has_depth:
                    shots = _storing_depth(shots, _depth_folder(folder, videos[name]))
                pictures = (shot.bgr for shot in shots)
                write_video(Path(scratch, name), pictures, recording.settings.fps)
            if name not in present:
                (folder / name).write(Path(scratch, name).read_bytes())


def _settings(recording: SimulatedRecording, has_depth: bool) -> dict[str, Any]:
    """What a user would state for this room."""
    settings = study_settings(recording.room) if recording.settings.procedure else {}
    # Numbered depth pictures have no times, which matters if they are run without the video.
    return settings | {"input": {"fps": recording.settings.fps}} if has_depth else settings


def _depth_folder(recording: StoragePath, camera: str) -> StoragePath:
    return recording / f"{camera}.depth"


def _storing_depth(shots: Iterator[Shot], folder: StoragePath) -> Iterator[Shot]:
    present = set(folder.listing().files)
    for frame, shot in enumerate(shots):
        if (name := f"{frame:06}.png") not in present:
            (folder / name).write(png_bytes(shot.depth_m))
        yield shot


def _write_labels(
    room_settings: Mapping[str, RoomSettings], folder: LabelFolder, recorder: _Recorder
) -> None:
    if folder.labels.exists():
        return
    for name, settings in room_settings.items():
        recording = simulator.simulate(settings)
        for camera in recording.rig.names:
            for frame, shot in enumerate(recorder.shots(recording, camera)):
                depth_m = shot.depth_m if recorder.has_depth else None
                folder.add(name, camera, frame, shot.bgr, shot.labels(recording.skeleton), depth_m)
    folder.finish(recording.skeleton, "simulator")
