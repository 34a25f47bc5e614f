"""Checked documents and their labels, in parts, here or on Dask."""
