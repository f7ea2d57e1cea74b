"""The device command: `connect.py SOCKET` joins its standard input and output to the bridge in a running machine.

With `--no-flush` after the socket, a responder does not offer FLUSH.
"""

import select
import socket
import sys
import time
import uuid

# How long the bridge may take to answer, booting included, and how soon it is asked again.
PATIENCE = 600
AGAIN = 3


def connect(path: str) -> socket.socket:
    """A connection to the bridge, on which nothing is left of an earlier client's."""
    link = socket.socket(socket.AF_UNIX)
    link.connect(path)
    limit = time.monotonic() + PATIENCE
    while time.monotonic() < limit:
        # The first newline ends any half line. That may restart the bridge, which then never sees this one.
        line = f"\nsync id={uuid.uuid4().hex}\n".encode()
        link.sendall(line)
        heard = b""
        while select.select([link], [], [], AGAIN)[0]:
            heard = heard[-len(line) :] + receive(link)
            if heard.endswith(line):
                return link
    raise TimeoutError(f"the bridge has not answered in {PATIENCE} seconds")


def receive(link: socket.socket) -> bytes:
    data = link.recv(1 << 16)
    if not data:
        raise ConnectionError("the machine has stopped")
    return data


def relay(link: socket.socket, offers_flush: bool) -> None:
    """Each line is passed on, and its whole reply comes back before the next."""
    for line in sys.stdin.buffer:
        if line.startswith(b"start ") and not offers_flush:
            line = line.rstrip() + b" no_flush=1\n"
        link.sendall(line)
        last_line = b""
        while not (last_line.startswith(b"ok ") and last_line.endswith(b"\n")):
            data = receive(link)
            sys.stdout.buffer.write(data)
            sys.stdout.buffer.flush()
            last_line = (last_line + data).splitlines(keepends=True)[-1]


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[2:] not in ([], ["--no-flush"]):
        sys.exit(__doc__)
    try:
        relay(connect(sys.argv[1]), offers_flush=not sys.argv[2:])
    except OSError as error:
        sys.exit(f"lab: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
