"""Hierarchical retrieval for a personal library, as LlamaIndex components."""
