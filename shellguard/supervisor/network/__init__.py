"""A box has loopback and no other network. On it, served from outside, are a proxy and a name server."""
