"""The web's memory for people and agents."""
