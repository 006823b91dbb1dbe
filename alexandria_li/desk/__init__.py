"""The reader's desk: conversations and notes that last."""
