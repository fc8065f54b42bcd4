"""What the messages in a log mean. These are many, so they are imported only when there is a log."""
