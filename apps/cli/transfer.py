"""`alexandria export` and `alexandria import`."""


def export() -> None:
    raise NotImplementedError


def import_() -> None:
    raise NotImplementedError
