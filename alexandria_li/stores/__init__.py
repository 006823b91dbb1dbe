"""Where the tree is kept: one small interface over embedded and server Qdrant."""
