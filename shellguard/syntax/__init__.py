"""Text to one typed tree."""
