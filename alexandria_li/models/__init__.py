"""The embedder, the language model and token counting."""
