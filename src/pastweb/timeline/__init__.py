"""Questions over any providers: list, choose a capture, judge it, find a change."""
