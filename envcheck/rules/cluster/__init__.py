"""Faults between the nodes of a job."""
