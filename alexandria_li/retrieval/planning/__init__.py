"""From an `Intent` to a `Plan`, by what the library holds and what the conversation has said."""
