"""GNU make, as far as it decides which commands run."""
