"""One file per operation: its function, its result and the result's text."""
