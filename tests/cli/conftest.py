from tests.drivers.conftest import august
from tests.status.conftest import fleet, fmstart, person, terminal

__all__ = ["august", "fleet", "fmstart", "person", "terminal"]
