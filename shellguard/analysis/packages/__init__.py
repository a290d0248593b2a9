"""What the name of a package shows, offline: whether it is widely used, or a slip of one that is."""
