"""The library's tools for an AI assistant, over MCP."""

import functools
from collections.abc import Callable
from importlib.metadata import version
from typing import Any

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from alexandria_li import AlexandriaError, Library
from alexandria_li.answers.tools import INSTRUCTIONS
from alexandria_li.notices import with_command


def build_server(library: Library) -> MCPServer[Any]:
    server: MCPServer[Any] = MCPServer(
        "alexandria", instructions=INSTRUCTIONS, version=version("alexandria-li"), log_level="WARNING"
    )
    read_only = ToolAnnotations(read_only_hint=True, open_world_hint=False)
    for tool in library.as_tools():
        server.tool(annotations=read_only)(_explaining(tool.real_fn))
    return server


def _explaining(tool: Callable[..., Any]) -> Callable[..., Any]:
    """The SDK hides an exception's message unless it is a `ToolError`, and ours say what to do next."""

    @functools.wraps(tool)
    def call(**arguments: Any) -> Any:
        try:
            return tool(**arguments)
        except AlexandriaError as error:
            raise ToolError(with_command(error)) from None

    return call
