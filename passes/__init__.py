"""The built-in passes, each a file or a folder. A pipeline names one by its kebab-case name."""
