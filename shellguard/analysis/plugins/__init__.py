"""What is added to a coding agent or an editor: MCP servers, hooks, plugins and extensions."""
