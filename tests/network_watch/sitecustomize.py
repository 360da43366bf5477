"""Loaded by every server under test and by its workers: blocks and records outside connections."""

import os
import sys


def watch(event, args):
    if event in ("socket.connect", "socket.sendto") and isinstance(args[1], tuple):
        host = args[1][0]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = args[0]
    else:
        return
    if host not in (None, "localhost", "127.0.0.1", "::1"):
        with open(os.environ["GYNRISK_TEST_CONNECTIONS"], "a") as record:
            record.write(f"{host}\n")
        raise ConnectionRefusedError(f"A test server tried to reach {host}")


sys.addaudithook(watch)
