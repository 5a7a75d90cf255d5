"""The home that an operator command is about."""

import os

from fmstart.home import layout
from fmstart.home.layout import Layout
from fmstart.status.errors import UsageError


def resolve(flag: str | None) -> Layout:
    """As for the digest, except that a `--home` that is a checkout is its own root."""
    if flag == "":
        raise UsageError("--home needs a directory.")
    try:
        found = layout.resolve(flag, climb=True)
    except layout.NoHomeError as error:
        raise UsageError(f"{error} To see fmstart without a fleet, run `fmstart demo`.") from None
    scripts = os.path.join(found.home, "bin")
    if not (flag and os.path.isfile(os.path.join(scripts, layout.LOCK_SCRIPT))):
        return found
    return found._replace(root=found.home, scripts=scripts, checkout=True)


def resolve_to_change(flag: str | None) -> Layout:
    """`resolve`, but never the checkout that the user merely stands in while naming another home."""
    found = resolve(flag)
    named_root = os.environ.get("FM_ROOT_OVERRIDE") or os.environ.get("FM_SCRIPT_DIR")
    if flag and not named_root and not os.path.samefile(found.root, found.home):
        raise UsageError(
            f"--home names {found.home}, but this is the checkout {found.root}, which would be changed. "
            "Run it from outside the checkout, or name the checkout in FM_ROOT_OVERRIDE."
        )
    return found
