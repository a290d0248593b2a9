"""Trying a paste in a throwaway box, and reporting what it did."""
