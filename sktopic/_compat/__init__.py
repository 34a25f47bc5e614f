"""Opens the models that earlier releases saved: their formats and their module paths."""
