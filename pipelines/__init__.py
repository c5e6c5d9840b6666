"""The built-in pipelines, their JSON Schema and the examples."""
