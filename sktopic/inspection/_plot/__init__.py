"""Displays in scikit-learn's convention."""
