"""A downloaded script, fetched once, so that what is read, tried and run is the same bytes."""
