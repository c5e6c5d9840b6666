"""Each module judges one access at one launch, and words the finding."""
