"""Messages with their intents, which fit and test the reading of a question."""
