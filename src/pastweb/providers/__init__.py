"""The archives. An archive is a row of settings; a dialect is the code that a kind of row needs."""
