from io import BytesIO

from hypothesis import given
from hypothesis import strategies as st
from pydicom.filereader import read_sequence_item

from dicom_node.results.encoding import item


@given(
    text=st.text(st.characters(categories=("L", "N")), max_size=70_000),
    points=st.lists(st.floats(width=32, allow_nan=False), min_size=2, max_size=6),
    value=st.floats(-1e12, 1e12),
    uid=st.sampled_from(["1.2", "1.23"]),
)
def test_pydicom_reads_back_what_was_encoded(text, points, value, uid):
    inner = item(GraphicData=points, NumericValue=value, UID=uid, Rows=None)
    data = item(TextValue=text, ContentSequence=[inner, inner], DimensionIndexPointer="Rows")
    outer = read_sequence_item(BytesIO(data), False, True, "UTF8")
    assert (outer.TextValue or "", outer.DimensionIndexPointer) == (text, 0x00280010)
    first, second = outer.ContentSequence
    assert first == second
    assert (first.GraphicData, first.UID, "Rows" in first) == (points, uid, False)
    assert len(first.NumericValue.original_string) <= 16
    assert abs(first.NumericValue - value) <= 1e-8 * abs(value)
