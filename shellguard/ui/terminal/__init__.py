"""Text, colours and keys on a terminal."""
