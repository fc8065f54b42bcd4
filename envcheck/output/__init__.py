"""A result as text for a terminal, a script or GitHub's annotations. Nothing here judges."""
