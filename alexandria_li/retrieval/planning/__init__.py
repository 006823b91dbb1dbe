"""From a question to a `Plan`: what to search for, and where."""
