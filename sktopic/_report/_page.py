"""Rendering the page, and packing its data into the bytes that are left."""

import base64
import gzip
import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from importlib.resources import files
from typing import Any

from sktopic._report._formatter import format_name, format_percent
from sktopic.inspection.summary import import_extra

# Small enough for any mail server, and to open at once on a phone.
MAX_PAGE_BYTES = 2_950_000
# Of the bytes that the markup leaves, so that the quotes' full texts leave some for the search.
_MAX_CONTEXT_SHARE = 0.4


def render_page(
    view: Mapping[str, Any],
    contexts: Sequence[tuple[str, str]],
    documents: Sequence[object],
) -> str:
    """Return the whole file. `documents` are cut from their end, and `contexts` shortened."""
    template, script = _load_assets()
    # A lone surrogate in a document has no UTF-8 form.
    page = template.render(view).encode(errors="replace")
    # With many hundreds of topics the page alone fills the limit, yet the search must work.
    budget = max(MAX_PAGE_BYTES - len(page) - len(script), MAX_PAGE_BYTES // 3)
    longest = max((len(side) for context in contexts for side in context), default=0)

    def truncate_contexts(n: int) -> object:
        return [
            ("… " * (len(before) > n) + before[-n:], after[:n] + " …" * (len(after) > n))
            for before, after in contexts
        ]

    parts = [page.decode()]
    for name, take, size, share in (
        ("contexts", truncate_contexts, longest, _MAX_CONTEXT_SHARE),
        ("documents", lambda n: documents[:n], len(documents), 1),
    ):
        packed = _pack_within(take, size, share * budget)
        budget -= len(packed)
        parts.append(f'<script type="application/gzip" id="{name}">{packed}</script>')
    return "\n".join([*parts, f"<script>{script}</script>\n</body>\n</html>\n"])


def _pack_within(take: Callable[[int], object], size: int, budget: float) -> str:
    while True:
        text = json.dumps(take(size), ensure_ascii=False, separators=(",", ":"))
        packed = base64.b64encode(gzip.compress(text.encode(errors="replace"), 3, mtime=0))
        if len(packed) <= budget or size <= 1:
            return packed.decode()
        size = max(1, int(0.95 * size * budget / len(packed)))


@cache
def _load_assets() -> tuple[Any, str]:
    jinja2 = import_extra("jinja2", "report")

    def read_asset(name: str) -> str:
        return files(__package__).joinpath("page", name).read_text(encoding="utf-8")

    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(read_asset),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"percent": format_percent, "name": format_name}
    environment.filters["upper_first"] = lambda text: text[:1].upper() + text[1:]
    script = f'"use strict";\n{read_asset("report.js")}\n{read_asset("search.js")}'
    # The page's policy lets this one script run, and nothing load.
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    constants = {"style": read_asset("report.css"), "digest": digest}
    return environment.get_template("report.html", globals=constants), script
