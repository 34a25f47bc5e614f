"""The stages of a fit around the model. Each takes explicit arguments and returns a result."""
