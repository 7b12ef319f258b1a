"""HTML as text: the whole page, its main text, and what it holds without showing."""
