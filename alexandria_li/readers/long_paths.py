"""Unless long paths are enabled, Windows says of a file with a long path that it is not there."""

from pathlib import PurePath, PureWindowsPath

from alexandria_li.limits import MAX_WINDOWS_PATH


def too_long(missing: PurePath) -> str | None:
    """The likely cause and the remedy, if the length of its absolute path may be why a file cannot be opened."""
    length = len(str(missing))
    if not isinstance(missing, PureWindowsPath) or length <= MAX_WINDOWS_PATH:
        return None
    return (
        f"it cannot be opened, and its path has {length} characters, where Windows stops at {MAX_WINDOWS_PATH}. "
        "Set LongPathsEnabled in the registry, or move its folder to a shorter path."
    )
