"""Making what ranking ships with: its word vectors and its fitted parameters."""
