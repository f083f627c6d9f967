"""Irradiation events from a DICOM X-ray radiation dose structured report (PS3.16, TID 10003)."""

import struct
import warnings
from typing import TYPE_CHECKING, BinaryIO

from scrubtrack_operators.analysis.study.xray.log import Irradiation, NotAnIrradiationLog, gy_cm2_in
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.sources.times import TypedTime

if TYPE_CHECKING:
    from pydicom import Dataset

_DOSE_REPORT = "1.2.840.10008.5.1.4.1.1.88.67"
# No other element is kept from the file, and so nothing of the patient.
_ELEMENTS = ["SOPClassUID", "ContentSequence"]

_EVENT, _STARTED, _DAP = "113706", "111526", "122130"
_DURATION, _PULSES, _PULSE_RATE = "113742", "113768", "113791"
_EXPOSURE_TIMES = ("113824", "113735")


def is_dicom(file: BinaryIO) -> bool:
    magic = file.read(132)[128:]
    file.seek(0)
    return magic == b"DICM"


def read_dose_report(file: BinaryIO, name: str) -> list[Irradiation]:
    try:
        import pydicom
        from pydicom.dataelem import RawDataElement
    except ImportError:
        raise UserError(f"{name} is DICOM. To read it: pip install 'scrubtrack[dicom]'") from None
    try:
        with warnings.catch_warnings(action="ignore"):  # of values that bend the standard
            report = pydicom.dcmread(file, stop_before_pixels=True, specific_tags=list(_ELEMENTS))
            if report.get("SOPClassUID") != _DOSE_REPORT:
                raise NotAnIrradiationLog(
                    f"{name} is DICOM, but not an X-ray radiation dose report."
                )
            content = report.get_item("ContentSequence")
            # pydicom reads as much as there is, which would lose the last events unnoticed.
            if isinstance(content, RawDataElement) and len(content.value or b"") < content.length:
                raise EOFError
            items = report.ContentSequence
            events = [_event(item, name) for item in items if _code(item) == _EVENT]
    except (
        pydicom.errors.InvalidDicomError,
        pydicom.errors.BytesLengthException,
        struct.error,
        AttributeError,
        EOFError,
        LookupError,
        NotImplementedError,
        OSError,
        ValueError,
    ):
        raise UserError(f"{name} is a damaged dose report. Export it again.") from None
    if not events:
        raise NotAnIrradiationLog(
            f"{name} lists no irradiation event of a fluoroscopy or angiography system."
        )
    return events


def _event(container: "Dataset", name: str) -> Irradiation:
    from pydicom.valuerep import DT

    items = {_code(item): item for item in container.ContentSequence}
    values = {
        code: own[0] for code, item in items.items() if (own := item.get("MeasuredValueSequence"))
    }
    if _STARTED not in items or _DAP not in values:
        raise UserError(f"An irradiation event in {name} has no start or no dose-area product.")
    unit = values[_DAP].MeasurementUnitsCodeSequence[0].CodeValue
    if (scale := gy_cm2_in(unit)) is None:
        raise UserError(f"{name} gives the dose-area product in the unknown unit {unit!r}.")

    def number(code: str) -> float:
        return float(values[code].NumericValue or 0) if code in values else 0

    # The exposure time adds up the pulses alone: 30 ms, where the pedal was down for a second.
    # A single picture has no rate, though some systems make one up.
    pulses, rate_hz = number(_PULSES), number(_PULSE_RATE)
    pulsed_s = pulses / rate_hz if pulses > 1 and rate_hz else 0
    duration_s = number(_DURATION) or pulsed_s or max(map(number, _EXPOSURE_TIMES)) / 1000
    started = DT(items[_STARTED].DateTime)
    start = TypedTime(started.isoformat(" "), None, started.timetz(), (started.date(),))
    return Irradiation(start, duration_s, number(_DAP) * scale)


def _code(item: "Dataset") -> str | None:
    concept = item.get("ConceptNameCodeSequence")
    return concept[0].get("CodeValue") if concept else None
