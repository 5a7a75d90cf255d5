"""Values sent up a pipe from a forked process to its parent."""

import os
import pickle
from typing import Any

_HEAD = 8


def send(fd: int, value: object) -> None:
    data = pickle.dumps(value)
    view = memoryview(len(data).to_bytes(_HEAD) + data)
    while view:
        view = view[os.write(fd, view) :]


class Receiver:
    """Each value has its length in front: end of file may never come, and half a value is no value."""

    def __init__(self, fd: int) -> None:
        self.fd = fd
        self.open = True
        self._buffer = bytearray()
        os.set_blocking(fd, False)

    def receive(self) -> list[Any]:
        """The values that have arrived whole since the last call. Never blocks."""
        while self.open:
            try:
                chunk = os.read(self.fd, 65536)
            except BlockingIOError:
                break
            self._buffer += chunk
            if not chunk:
                self.close()
        values = []
        while len(self._buffer) >= (end := _HEAD + int.from_bytes(self._buffer[:_HEAD])):
            values.append(pickle.loads(self._buffer[_HEAD:end]))
            del self._buffer[:end]
        return values

    def close(self) -> None:
        if self.open:
            self.open = False
            os.close(self.fd)
