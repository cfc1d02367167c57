"""On PYTHONPATH, this notes each address that a process looks up, connects to or sends to."""

import os
import sys


def note(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo"):
        host, port = (arguments if event == "socket.getaddrinfo" else arguments[1])[:2]
        os.write(_log, f"{host} {port}\n".encode())


_log = os.open(os.environ["CONNECTIONS_LOG"], os.O_WRONLY | os.O_APPEND | os.O_CREAT)
sys.addaudithook(note)
