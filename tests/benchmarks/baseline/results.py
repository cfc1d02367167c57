import highdicom as hd
import numpy as np
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

NAMES = dict.fromkeys(("manufacturer", "manufacturer_model_name", "software_versions"), "baseline")


def code(concept):
    return Code(concept.value, concept.scheme, concept.meaning)


def new_series():
    uids = {"series_instance_uid": hd.UID(), "sop_instance_uid": hd.UID()}
    return uids | NAMES | {"series_number": 9000, "instance_number": 1, "device_serial_number": "1"}


def segmentation(sources, findings):
    descriptions = [
        hd.seg.SegmentDescription(n, x.organ.meaning, codes.SCT.Organ, code(x.organ), "MANUAL")
        for n, x in enumerate(findings.segments, 1)
    ]
    masks = np.stack([segment.mask for segment in findings.segments], axis=-1)
    masks = masks.reshape(len(sources), *masks.shape[-3:])
    return hd.seg.Segmentation(sources, masks, "BINARY", descriptions, **new_series())


def report(source, findings):
    def group(concept, value, shapes):
        image = hd.sr.SourceImageForRegion.from_source_image(source)
        places = [hd.sr.CoordinatesForMeasurement("POLYLINE", np.array(x), image) for x in shapes]
        number = hd.sr.Measurement(
            code(concept), value, codes.UCUM.NoUnits, referenced_coordinates=places
        )
        tracking = hd.sr.TrackingIdentifier(hd.UID(), concept.meaning)
        return hd.sr.MeasurementsAndQualitativeEvaluations(tracking, measurements=[number])

    groups = [group(x.concept, x.value, [x.line]) for a in findings.answers for x in a.lengths]
    groups += [group(x.concept, x.value, x.shapes) for a in findings.answers for x in a.quantities]
    device = hd.sr.DeviceObserverIdentifyingAttributes(hd.UID())
    context = hd.sr.ObservationContext(None, hd.sr.ObserverContext(codes.DCM.Device, device))
    content = hd.sr.MeasurementReport(context, codes.LN.XRUnspecifiedBodyRegion, groups)
    return hd.sr.ComprehensiveSR([source], content, **new_series())
