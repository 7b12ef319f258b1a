"""`pastweb serve`: the Timeline, the HTTP API, and MCP over HTTP."""
