"""`alexandria mcp`."""


def mcp() -> None:
    raise NotImplementedError
