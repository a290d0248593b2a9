"""What a box uses, held to its limits. Its memory is known exactly from a cgroup, or else estimated."""
