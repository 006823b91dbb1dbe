"""From a context to a checked answer: the query and chat engines."""
