from tests.backends.conftest import in_codex_sandbox  # noqa: F401
