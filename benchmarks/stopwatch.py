"""Run commands, each to the end of its output, and note the time, the processor time and the peak memory.

Run as a script under a harness's name, so that each run is a new session and no shell's forks are timed.
"""

import json
import os
import sys
import time


def start(argv: list[str], stdin: str) -> tuple[int, int]:
    read_end, write_end = os.pipe()
    actions = [(os.POSIX_SPAWN_DUP2, write_end, 1), (os.POSIX_SPAWN_OPEN, 0, stdin, os.O_RDONLY, 0)]
    pid = os.posix_spawnp(argv[0], argv, os.environ, file_actions=actions)
    os.close(write_end)
    return pid, read_end


def main(result_path: str, stdin: str, turns: list[list[list[str]]]) -> None:
    """The commands of one turn run side by side."""
    if "CLAUDECODE" in os.environ:
        os.environ["CLAUDE_PID"] = str(os.getpid())
    output = bytearray()
    peak = processor = 0.0
    began = time.perf_counter()
    for turn in turns:
        for pid, read_end in [start(argv, stdin) for argv in turn]:
            while chunk := os.read(read_end, 65536):
                output += chunk
            os.close(read_end)
            _, status, usage = os.wait4(pid, 0)
            if status:
                sys.exit(f"one of {turn} failed with wait status {status}")
            # Both cover the command and all that it reaped. The peak is in bytes on macOS and KiB elsewhere.
            peak = max(peak, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024))
            processor += usage.ru_utime + usage.ru_stime
    seconds = time.perf_counter() - began
    with open(result_path, "w") as file:
        json.dump([seconds, processor, peak, output.decode(errors="replace")], file)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], json.loads(sys.argv[3]))
