"""From files to stored books. The reading process imports this package, so it imports nothing itself."""
