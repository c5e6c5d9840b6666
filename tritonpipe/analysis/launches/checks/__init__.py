"""Each module checks one access at one launch, and writes the finding."""
