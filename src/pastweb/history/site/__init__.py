"""What a whole site lost, gained and reworded between two times."""
