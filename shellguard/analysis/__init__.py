"""Text in, `Analysis` out. Nothing here runs the text or opens a connection."""
