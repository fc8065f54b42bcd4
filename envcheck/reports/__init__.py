"""Saved reports: the ticket and its redaction, reading and writing them, and their differences."""
