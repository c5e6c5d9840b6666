"""Pipeline files, read into typed data that remembers its lines."""
