"""Links in files: find them, check them, and replace the dead ones."""
