"""What a command would do, step by step and in plain words. Nothing is run to find out."""
