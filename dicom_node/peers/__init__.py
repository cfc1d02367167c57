"""Outbound DICOM networking."""
