"""Four pastes on the real hint and card. Nothing runs outside a box, and no host is contacted."""
