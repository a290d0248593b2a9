"""How wary to be, in one word."""

RELAXED, STANDARD, PARANOID = THREAT_MODELS = ("relaxed", "standard", "paranoid")  # ever stricter
