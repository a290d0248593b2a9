"""A coding agent's way in to the guard. It has no rules of its own.

The agent runs a small script (client.py, shell-hooks/agent.sh) before each command. That asks the resident
checker, which says only whether the command is routine, and otherwise starts `shellguard agents hook`
(answer.py). protocols.py holds all that differs between the agents.
"""
