from pathlib import Path

from tests.support.programs import program, run


def certified(name, address="127.0.0.1"):
    """A self-signed NAME.pem with its NAME.key, in the current folder."""
    subject = "-subj", f"/CN={name}", "-addext", f"subjectAltName=IP:{address}"
    files = Path(f"{name}.pem").absolute(), Path(f"{name}.key").absolute()
    new = "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-out", files[0], "-keyout", files[1]
    assert not run(program("openssl"), *new, *subject).returncode
    return files
