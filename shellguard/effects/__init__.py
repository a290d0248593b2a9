"""What a paste would do, predicted from its tree."""
