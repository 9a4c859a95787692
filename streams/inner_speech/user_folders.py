"""Where one user's own files lie, after the XDG Base Directory Specification.

The hook command imports this at every call, so it uses `os` alone: `pathlib` and `typing` would
each cost it milliseconds.
"""

import os

_NAME = "inner-speech"


def state_folder() -> str:
    """What is kept between runs, such as the local record. It may not exist yet."""
    named = os.environ.get("INNER_SPEECH_DATA")
    return os.path.abspath(named) if named else _ours("XDG_STATE_HOME", ".local", "state")


def policy_file() -> str:
    """The policy that the local service follows unless it is given another. It may not exist."""
    return os.path.join(_ours("XDG_CONFIG_HOME", ".config"), "policy.toml")


def make_private(folder: str) -> str:
    """Create a folder that only this user can enter, or close one that exists. Returns it.

    Raises PermissionError if it is another user's, who could read or plant what it holds.
    """
    os.makedirs(folder, 0o700, exist_ok=True)
    if check_owner(folder).st_mode & 0o077:
        os.chmod(folder, 0o700)
    return folder


def check_owner(folder: str) -> os.stat_result:
    """Raises PermissionError if the folder is another user's, and OSError if there is none."""
    found = os.stat(folder)
    if found.st_uid != os.geteuid():
        raise PermissionError(f"{folder} belongs to another user (uid {found.st_uid})")
    return found


def _ours(variable: str, *default: str) -> str:
    base = os.environ.get(variable, "")
    # The specification says to ignore a relative path.
    if not os.path.isabs(base):
        base = os.path.join(os.path.expanduser("~"), *default)
    return os.path.join(base, _NAME)
