"""`shellguard tour`: the real card, on harmless examples."""
