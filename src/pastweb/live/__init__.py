"""The web as it is now."""
