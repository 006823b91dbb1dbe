"""The command line, the web app and the MCP server. They use only Alexandria's public API."""
