"""What the text of a kernel and of its host code says. Nothing here compiles or runs it."""
