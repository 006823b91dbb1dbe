"""Things may be added to what a release had, but not taken away or changed."""


def lost(released, current, path=""):
    """What the release had and this code lacks or has changed."""
    if not isinstance(released, dict):
        return [] if released == current else [f"{path}: {released!r} is now {current!r}"]
    return [
        fault
        for key, value in released.items()
        for fault in (lost(value, current[key], f"{path}/{key}") if key in current else [f"{path}/{key} is gone"])
    ]
