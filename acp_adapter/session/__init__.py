"""A session: the state machine that decides what happens in it, and the log that it writes."""
