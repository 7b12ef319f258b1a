"""The links in people's files: where exactly each one stands, and how to write another in its place."""
