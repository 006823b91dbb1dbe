"""The library's tools for an AI assistant, over MCP."""

import functools
from collections.abc import Callable
from importlib.metadata import version
from typing import Any

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from alexandria_li import TOOL_INSTRUCTIONS, AlexandriaError, Library
from alexandria_li.display import with_command


class _StrictServer(MCPServer[Any]):
    """The SDK drops an argument that a tool lacks, and a mistyped filter would then silently do nothing."""

    async def call_tool(self, name: str, arguments: dict[str, Any], *more: Any, **named: Any) -> Any:
        for known in (tool.input_schema["properties"] for tool in await self.list_tools() if tool.name == name):
            if unknown := arguments.keys() - known.keys():
                raise ToolError(f"{name} has no argument {min(unknown)!r}. It has {', '.join(known)}.")
        return await super().call_tool(name, arguments, *more, **named)


def build_server(library: Library) -> MCPServer[Any]:
    server: MCPServer[Any] = _StrictServer(
        "alexandria", instructions=TOOL_INSTRUCTIONS, version=version("alexandria-li"), log_level="WARNING"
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
