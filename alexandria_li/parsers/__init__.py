"""NodeParsers, and the pure functions that cut a book into chapters, sections and passages."""
