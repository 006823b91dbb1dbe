"""HTML to text with its marks, for the EPUB and HTML readers."""
