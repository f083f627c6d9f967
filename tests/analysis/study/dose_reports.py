"""DICOM X-ray radiation dose reports, with a patient's name in them."""

import pydicom
from pydicom import Dataset
from pydicom.sr.codedict import codes

PATIENT = "Secret^Patient"


def _item(concept, **elements):
    item, name = Dataset(), Dataset()
    name.CodeValue, name.CodingSchemeDesignator, name.CodeMeaning = concept[:3]
    item.update({"ConceptNameCodeSequence": [name], **elements})
    return item


def _number(concept, value, unit):
    measured, code = Dataset(), Dataset()
    code.CodeValue = unit
    measured.NumericValue, measured.MeasurementUnitsCodeSequence = value, [code]
    return _item(concept, MeasuredValueSequence=[measured])


def write_dose_report(file, events, delimited=False):
    """Each event is its DICOM time, its Gy·m², and its length in s or its pulses and their rate."""
    containers = []
    for started, gy_m2, length in events:
        items = [
            _item(codes.DCM.DatetimeStarted, DateTime=started),
            _number(codes.DCM.DoseAreaProduct, gy_m2, "Gy.m2"),
            _number(codes.DCM.ExposureTime, 31, "ms"),
        ]
        if isinstance(length, tuple):
            items.append(_number(codes.DCM.NumberOfPulses, length[0], "1"))
            items.append(_number(codes.DCM.PulseRate, length[1], "{pulse}/s"))
        else:
            items.append(_number(codes.DCM.IrradiationDuration, length, "s"))
        containers.append(_item(codes.DCM.IrradiationEventXRayData, ContentSequence=items))
    report = _item(codes.DCM.XRayRadiationDoseReport, ContentSequence=containers)
    report.SOPClassUID, report.SOPInstanceUID = pydicom.uid.XRayRadiationDoseSRStorage, "1.2.3"
    report.PatientName = PATIENT
    report["ContentSequence"].is_undefined_length = delimited
    report.ensure_file_meta()
    report.file_meta.TransferSyntaxUID = pydicom.uid.ExplicitVRLittleEndian
    report.save_as(file, enforce_file_format=True)
