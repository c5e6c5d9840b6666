"""What is printed for people at a terminal."""
