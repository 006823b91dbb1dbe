"""Text analysis that knows nothing of stores or files: decoding, words, names, sentences and keywords."""
