"""The verdict for this user, here: under their settings, policies and trust, and on this machine."""

RELAXED, STANDARD, PARANOID = THREAT_MODELS = ("relaxed", "standard", "paranoid")  # ever stricter
DEFAULT_PRODUCTION = ("prod", "production")
