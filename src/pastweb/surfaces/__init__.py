"""The ways in: command line, MCP and web. Each reads the operation table and adds no logic."""
