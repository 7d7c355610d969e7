"""Recording, importing and settling labels, and the upkeep of classes."""
