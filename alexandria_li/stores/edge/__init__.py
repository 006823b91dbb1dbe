"""Qdrant Edge, the engine that runs in this process. Nothing outside this package knows its calls or its files."""
