"""Other libraries behind scikit-learn's interface, one module each.

An adapter fits on a matrix of counts and sets ``components_`` over the same columns. It also sets
``fit_seconds_``, which leaves out the conversion of the counts to the library's own format.
"""
