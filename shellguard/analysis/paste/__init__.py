"""The text as it arrived: hidden characters, damage, and secrets in it."""
