"""The built-in passes, one to a file. A pipeline names one by its kebab-case name."""
