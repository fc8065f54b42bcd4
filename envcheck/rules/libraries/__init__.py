"""The libraries that a build loads."""
