"""`alexandria quote`."""


def quote() -> None:
    raise NotImplementedError
