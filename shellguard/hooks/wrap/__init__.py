"""`shellguard wrap`: runs a command on a pty of its own, and holds each paste on its way there.

Three processes take part. `session` relays bytes, and loads no analyser. `child` leads the command's session.
`checker` judges pastes and shows the card, so that it can hang or crash without harm to the other two.
"""
