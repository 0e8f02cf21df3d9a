"""One codec for each version of ACP. Between the two edges, all has the form of version 1."""
