"""How a text gets in."""
