"""`alexandria mcp`."""

from .common import AsJson, Collection, Location, open_library
from .extras import require_extra


def mcp(library: Location = None, collection: Collection = "alexandria", as_json: AsJson = False) -> None:
    """Let an AI assistant search and read the library, over MCP on standard input and output."""
    require_extra("mcp", "mcp")  # `--json` changes nothing: the protocol is JSON already.
    from ..mcp_server import build_server

    with open_library(library, collection, must_exist=False) as opened:
        build_server(opened).run("stdio")
