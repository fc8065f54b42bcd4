"""Python packages: their editions, their imports, and those that do not work together."""
