"""Whether a build has code for the cards."""
