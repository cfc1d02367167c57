"""The node as the libraries' tutorials would have it, with our own networks.

Stock pynetdicom, pydicom's default decoders, eager PyTorch, PyRadiomics and highdicom. It borrows
our preprocessing and geometry, syncs nothing and keeps no ledger, which all flatter it.
"""
