"""Lists, deletes and imports stored runs, without torch."""
