"""`alexandria summarize`."""


def summarize() -> None:
    raise NotImplementedError
