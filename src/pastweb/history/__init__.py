"""When a page changed, and what changed: sample its captures, date, and compare."""
