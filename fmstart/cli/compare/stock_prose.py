"""The lines of firstmate's own digest that fmstart says in other words. Only these count as reworded.

They are held as checksums, because the sentences are firstmate's. A line that a fork added or changed, even
by one number, has another checksum.
"""

import re

from fmstart.drivers.script.fingerprint import checksum

_CHECKSUMS = """
    03895538 0a99b26f 0bcbf12b 1005660e 2ab1fdbe 2b29f989 2b68b6f0 2c4f2789 2dfee75f 300c1af7 36bbc9b4
    36ebfd38 384afc0a 425efc3d 468b1ce1 46b21b20 51e79e14 5258b038 55178069 569893f5 5ae03e20 643c2a21
    675aae1e 6d93faaf 6e3d5272 729067c3 7b5dbe47 7e467ef5 8a1622f0 8c479d93 9352a036 967a8eb1 98643776
    98ff4f44 9d4ea737 a4322e48 a5e1ecb4 aa1cdec9 b0feb425 b1a1d118 b3d96be9 b64c4d52 bd74f057 c3a516d0
    c6d53689 c7046c90 cf56b4bf d0a4dc9c d4c3cfcd d9b4b13d e56c1fb3 e6972f60 e8bfed0d eabd718f ec50ddef
    f15c4c8d f20b41e6 fd96abaf
"""


def is_stock(heading: str, line: str) -> bool:
    """`line` has `<home>` for the home's path. A line that counts rows is listed with its numbers as 0."""
    line = re.sub(r"<home>/state/.*\.status", "<log>", re.sub(r"harness '[\w.-]+'", "harness", line))
    forms = line, re.sub(r"\d+", "0", line)
    return any(checksum(f"{heading}\n{form.strip()}")[:8] in _CHECKSUMS.split() for form in forms)
