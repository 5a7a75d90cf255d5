"""Run commands in turn, each to the end of its output, and note the time and the peak memory.

Run as a script below the stand-in harness, so that no shell's forks are in the figure.
"""

import json
import os
import sys
import time


def main(result_path: str, commands: list[list[str]]) -> None:
    output = bytearray()
    peak = 0
    began = time.perf_counter()
    for argv in commands:
        read_end, write_end = os.pipe()
        pid = os.posix_spawnp(argv[0], argv, os.environ, file_actions=[(os.POSIX_SPAWN_DUP2, write_end, 1)])
        os.close(write_end)
        while chunk := os.read(read_end, 65536):
            output += chunk
        os.close(read_end)
        _, status, usage = os.wait4(pid, 0)
        if status:
            sys.exit(f"{argv} failed with wait status {status}")
        # The largest of the command and all that it reaped, in bytes on macOS and KiB elsewhere.
        peak = max(peak, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024))
    seconds = time.perf_counter() - began
    with open(result_path, "w") as file:
        json.dump([seconds, peak, output.decode(errors="replace")], file)


if __name__ == "__main__":
    main(sys.argv[1], json.loads(sys.argv[2]))
