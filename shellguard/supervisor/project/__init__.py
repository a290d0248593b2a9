"""A job's project: how it gets into a box, and how its changes get out."""
