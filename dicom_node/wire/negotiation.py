"""What both sides of an association say of themselves."""

import ssl
from pathlib import Path

from pynetdicom import PYNETDICOM_IMPLEMENTATION_UID
from pynetdicom.pdu_primitives import A_ASSOCIATE

from dicom_node.wire.transport import MAXIMUM_PDU

VERIFICATION = "1.2.840.10008.1.1"


def introduction(calling: str, called: str) -> A_ASSOCIATE:
    primitive = A_ASSOCIATE()
    primitive.application_context_name = "1.2.840.10008.3.1.1.1"
    primitive.calling_ae_title, primitive.called_ae_title = calling, called
    primitive.maximum_length_received = MAXIMUM_PDU
    primitive.implementation_class_uid = PYNETDICOM_IMPLEMENTATION_UID
    return primitive


def tls(ca_file: Path, certificate: Path | None, key: Path | None, server: bool) -> ssl.SSLContext:
    """TLS 1.2 or later, with the peer verified against `ca_file` alone. Raises `OSError`."""
    purpose = ssl.Purpose.CLIENT_AUTH if server else ssl.Purpose.SERVER_AUTH
    try:
        context = ssl.create_default_context(purpose, cafile=ca_file)
        if certificate:
            context.load_cert_chain(certificate, key, password="")
    except OSError as error:
        files = ", ".join(str(file) for file in (ca_file, certificate, key) if file)
        raise OSError(0, f"cannot load {files} as PEM, with no password: {error}") from error
    context.verify_mode = ssl.CERT_REQUIRED
    if server:
        context.num_tickets = 0  # a ticket would look like a message to a peer that is waiting
    return context
