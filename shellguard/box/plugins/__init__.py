"""Trying the MCP servers that a paste registers: a box starts each, and asks it for its tools."""
