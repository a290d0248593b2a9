"""Places where a paste can be tried."""
