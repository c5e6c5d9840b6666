"""Users' source text, and edits to it that are held in memory until they are written."""
