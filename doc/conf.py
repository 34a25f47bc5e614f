"""Sphinx settings. The build needs no network, so nothing links into other manuals."""

import re

import sktopic

project = "sktopic"
release = version = sktopic.__version__

extensions = [
    "myst_parser",
    "numpydoc",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx_gallery.gen_gallery",
]
exclude_patterns = ["_build"]
templates_path = ["_templates"]

myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3

# In docstrings, `name` is code, and a link if something has that name.
default_role = "py:obj"
autodoc_typehints = "none"
numpydoc_show_class_members = False
# Curly quotes would spoil the values in parameter lists.
smartquotes = False
toc_object_entries = False

sphinx_gallery_conf = {
    "examples_dirs": "../examples",
    "gallery_dirs": "auto_examples",
    "ignore_pattern": r"(quickstart|dask_cluster)\.py",
    "within_subsection_order": "FileNameSortKey",
    # Cells end with calls that draw; the displays that they return are not results.
    "capture_repr": (),
    "download_all_examples": False,
    "write_computation_times": False,
}

html_title = f"sktopic {release}"
html_theme = "alabaster"
html_static_path = ["_static"]
html_show_copyright = False
html_show_sourcelink = False
html_sidebars = {"**": ["about.html", "searchfield.html", "navigation.html"]}
html_theme_options = {
    "description": "Topic models that predict, with the scikit-learn API",
    "font_family": "system-ui, sans-serif",
    "font_size": "16px",
    "code_font_size": "0.85em",
    "body_max_width": "none",
    "page_width": "1180px",
    "show_powered_by": False,
}


def unlink_scikit_learn(app, what, name, member, options, lines):
    """Turn links to scikit-learn's manual, in inherited docstrings, into plain text."""
    if getattr(member, "__module__", "").startswith("sklearn."):
        text = re.sub(r":ref:`([^`<]*?)\s*<[^`]*>`", r"\1", "\n".join(lines))
        lines[:] = re.sub(r":ref:`[^`]*`", "scikit-learn's manual", text).split("\n")


def escape_shapes(app, what, name, member, options, lines):
    """Keep reStructuredText from reading the name in "of shape (n_iter_,)" as a link."""
    lines[:] = [re.sub(r"_(?=[,)])", r"\\_", x) if "of shape (" in x else x for x in lines]


def setup(app):
    app.connect("autodoc-process-docstring", escape_shapes)
    app.connect("autodoc-process-docstring", unlink_scikit_learn)
