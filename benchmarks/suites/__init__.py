"""Each module here is a suite, found by its file name.

A suite lists its parts in ``PARTS``. A part is a function that takes a `benchmarks.protocol.Run`
and yields the rows of one table, as dicts from column name to value. The first line of its
docstring is the table's title.
"""
