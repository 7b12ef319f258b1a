"""Questions to any providers: resolve a target, list it, read it at a time, and check that it is the page."""
