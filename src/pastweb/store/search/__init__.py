"""Full-text search of the local archive."""
