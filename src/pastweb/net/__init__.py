"""The one HTTP client, with its address guard, pacing and cache."""
