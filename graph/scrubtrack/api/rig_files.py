"""The files that the commands which make a calibration read and write."""

from dataclasses import dataclass

from scrubtrack.api.convert import free_file
from scrubtrack.store.paths import Address, StoragePath
from scrubtrack_operators.model.camera import Rig
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.scene import Floor
from scrubtrack_operators.sources.calibration.lenses import read_lenses
from scrubtrack_operators.sources.calibration.native import calibration_text
from scrubtrack_operators.visualization.rig import rig_picture


@dataclass(frozen=True)
class RigFiles:
    """A calibration, and beside it the picture of its rig."""

    calibration: StoragePath
    picture: StoragePath

    @classmethod
    def free(cls, out: Address) -> "RigFiles":
        """For a `.toml` file or a folder. Ask before the work: nothing is overwritten."""
        calibration = free_file(StoragePath.parse(out))
        picture = calibration.parents[0] / f"{calibration.path.stem}.png"
        if picture.exists():
            raise UserError(f"{picture} exists already. Move it away, or choose another --out.")
        return cls(calibration, picture)

    def write(self, rig: Rig, floor: Floor) -> None:
        png = rig_picture(rig, floor)
        self.calibration.write(calibration_text(rig).encode())
        self.picture.write(png)


def with_lenses(rig: Rig, lenses: Address, *, resize: bool = True) -> Rig:
    """`rig` with the lenses of a calibration file, scaled to its pictures if it may `resize`."""
    file = StoragePath.parse(lenses)
    if not file.exists() or file.is_folder():
        raise UserError(f"--lenses {file} is no file. Name a calibration, such as a .toml.")
    with file.open() as data:
        return read_lenses(data, str(file), rig, resize=resize)
