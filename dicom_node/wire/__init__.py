"""DICOM's upper layer on blocking sockets, for both directions.

pynetdicom encodes and negotiates associations. Its own transport polls, and holds each object in
memory; here a thread sleeps in `recv`, and an object streams to disk.
"""
