"""The nodes of a job meet, try their links, and give rank 0 the facts.

Each process runs a `member.Member`. Rank 0 also runs a `coordinator.Coordinator`, which asks the members questions.
"""
