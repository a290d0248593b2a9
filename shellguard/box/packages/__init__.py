"""Trying a paste's packages: a box installs them, and then imports or starts them. One file an ecosystem."""
