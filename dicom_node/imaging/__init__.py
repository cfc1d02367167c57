"""DICOM to arrays."""
