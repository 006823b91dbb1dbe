"""From a question to a context: search, scoring, reranking, expansion and budget."""
