"""From what the stages found to what the report says. No key covers any of it."""
