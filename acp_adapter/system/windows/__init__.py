"""The side of `system` for Windows."""
