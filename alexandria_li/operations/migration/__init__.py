"""Replacing a collection's legacy chunks with trees, book by book, and the way back."""
