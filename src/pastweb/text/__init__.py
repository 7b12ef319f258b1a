"""From bytes to the text that is shown, searched and compared."""
