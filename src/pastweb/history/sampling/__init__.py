"""Which of a page's captures to read for its history, and reading them."""
