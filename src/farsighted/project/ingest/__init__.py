"""Getting items into a project: list a source, compare it with the store, embed what is new."""
