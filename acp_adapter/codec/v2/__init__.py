"""ACP 2, to and from the form that the log holds. No I/O."""
