"""The questions that probes, rules, fixes and output ask of facts, so that all get one answer."""
