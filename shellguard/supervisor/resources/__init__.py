"""All the memory that a box holds: exactly where it has a cgroup, and otherwise added up from /proc."""
