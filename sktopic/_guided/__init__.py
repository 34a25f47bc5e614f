"""Topics that start from the user's categories, and keep their names from month to month.

Metrics and inspection are imported only where they are used, so that a saved model starts quickly.
"""
