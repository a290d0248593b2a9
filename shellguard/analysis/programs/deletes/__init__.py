"""Deletes that no spec lists, told from the words that command lines and APIs share."""
