"""From a message to its `Intent`, by its words alone. Nothing here reads the library."""
