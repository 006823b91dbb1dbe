"""`alexandria serve`."""


def serve() -> None:
    raise NotImplementedError
