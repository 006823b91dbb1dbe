"""`alexandria migrate`."""


def migrate() -> None:
    raise NotImplementedError
