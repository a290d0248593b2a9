"""The same paste in two places: does the verdict follow the place?"""
