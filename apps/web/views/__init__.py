"""Pure functions from data to HTML. htpy escapes every string that it is given."""
