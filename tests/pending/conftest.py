from tests.process.conftest import checkout, cli

__all__ = ["checkout", "cli"]
