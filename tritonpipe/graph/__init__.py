"""What has to run, in which order and under which keys. Nothing here runs anything."""
