"""`shellguard serve`: any runner, for a team, over HTTP."""
