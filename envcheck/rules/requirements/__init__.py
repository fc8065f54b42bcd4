"""Rules for lists of packages that are not installed yet."""
