"""The books' own words: reading what a text quotes, finding it in the library, and counting every place."""
