"""The side of `system` for Linux and macOS."""
