"""The home that an operator command is about."""

import glob
import os

from fmstart.home import layout
from fmstart.home.layout import Layout
from fmstart.status.errors import UsageError

_START_ONE = "To start a standalone home, run `fmstart install --new` in its folder."


def resolve(flag: str | None) -> Layout:
    """As for the digest, except that a `--home` that is a checkout is its own root."""
    if flag == "":
        raise UsageError("--home needs a directory.")
    try:
        found = layout.resolve(flag, climb=True)
    except layout.NoHomeError as error:
        raise UsageError(
            f"{error} {_START_ONE} To see fmstart without a fleet, run `fmstart demo`."
        ) from None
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


def resolve_to_install(flag: str | None, new: bool) -> Layout:
    """A folder that is neither a home nor empty is probably the wrong one, unless `new` says otherwise."""
    where = resolve_to_change("." if new and flag is None else flag)
    if not (new or where.checkout or where.holds_a_fleet or not glob.glob("*", root_dir=where.home)):
        raise UsageError(f"{where.home} (from {where.chosen_by}) is no firstmate home. {_START_ONE}")
    return where
