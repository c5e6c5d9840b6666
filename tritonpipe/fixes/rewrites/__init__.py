"""Each kind of fix. A module proposes edits, and `proof` judges them."""
