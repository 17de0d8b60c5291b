"""Wide tables, in which a row is an entity and a column is an attribute."""
