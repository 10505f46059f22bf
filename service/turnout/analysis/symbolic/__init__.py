"""A rule set as formulas: the meaning that the engine gives it, for all requests at once."""
