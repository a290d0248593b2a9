"""The scripts of a package.json, and the programs that start them."""
