import pytest

from sktopic.cli._files import Source
from sktopic.cli._rows import Request, read_rows


@pytest.fixture
def read(tmp_path):
    """Save `content`, unless the file exists already, and read its columns text and stars."""

    def read(content=None, name="data.csv", source=None, request=None, **columns):
        if content is not None:
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        columns = {"text": "text", "target": "stars"} | columns
        columns = {role: name for role, name in columns.items() if name}
        return read_rows(Source(tmp_path / name, **source or {}), Request(columns, **request or {}))

    return read
