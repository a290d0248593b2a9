"""Text in, `Analysis` out. It runs nothing and connects nowhere."""
