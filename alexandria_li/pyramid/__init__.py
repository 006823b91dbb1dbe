"""Summaries over a book's sections, and retrieval across their levels."""
