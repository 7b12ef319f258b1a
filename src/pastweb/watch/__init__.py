"""Tell when live pages change."""
