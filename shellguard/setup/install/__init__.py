"""What install.sh and `shellguard uninstall` do.

Standard library only: install.sh runs this from the checkout, before anything is installed.
"""
