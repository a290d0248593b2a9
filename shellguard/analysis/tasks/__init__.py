"""What a task runner would run: package.json scripts, Makefiles and justfiles, read and never run.

docs/recipes.md lists what is followed.
"""
