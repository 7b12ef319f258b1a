"""What differs between two texts: line by line, or as changes of wording."""
