"""Findings to DICOM objects and pictures. Knows no analysis by name."""
