"""Finding a CLI, and what may be passed to one."""

import os


def is_program(path: str) -> bool:
    return os.path.isfile(path) and os.access(path, os.X_OK)


def find(name: str) -> str | None:
    """Like `shutil.which`, whose import would cost a hook several milliseconds."""
    paths = (os.path.join(folder or ".", name) for folder in os.get_exec_path())
    return next(filter(is_program, paths), None)


def is_operand(value: str) -> bool:
    """Whether a CLI will take this as a name: not as an option, and not as "the current one"."""
    return bool(value.strip()) and not value.startswith("-") and value.isprintable()
