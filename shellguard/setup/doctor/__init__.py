"""`shellguard doctor`: is the guard really up, and if not, what is the fix?"""
