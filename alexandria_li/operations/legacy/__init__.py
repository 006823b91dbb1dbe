"""Legacy chunks: the books that they make up, and replacing them with a way back."""
