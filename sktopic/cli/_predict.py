"""``sktopic predict``."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import joblib
import pandas as pd

from sktopic.cli._console import Console
from sktopic.cli._errors import InputError
from sktopic.cli._files import DAMAGE, Source, open_table
from sktopic.cli._outputs import check_outputs, open_csv, staging, write_csv
from sktopic.cli._rows import usable_texts
from sktopic.cli._skipped import Ledger
from sktopic.inspection import document_table

_STANDARD_OUTPUT = Path("-")


def run(options: Namespace, console: Console) -> None:
    output = options.output
    if output != _STANDARD_OUTPUT:
        check_outputs(output.parent, [output.name], [options.model, options.file])
        if output.suffix.lower() not in ("", ".csv", ".txt"):
            raise InputError(f"The output is CSV. Name it {output.with_suffix('.csv')}.")
    table = open_table(Source(options.file, options.encoding, options.sheet), [options.text])
    model = _load(options.model)
    position, ledger, n_rows = table.position(options.text), Ledger(table.unit), 0
    console.step(f"Predicting for {options.file}")
    with _open_output(output) as stream:
        for batch in table.batches:
            texts = usable_texts(batch, position, ledger)
            ledger.stop_if_many(n_rows + len(batch))
            own = batch.drop(columns=DAMAGE).set_axis(table.names, axis=1)
            write_csv(with_predictions(own, model, texts), stream, header=not n_rows)
            n_rows += len(batch)
            console.count(n_rows)
        if not n_rows:
            raise InputError(f"{options.file} has a header but no rows.")
    if ledger.count:
        console.warn("\n  ".join(["Rows kept without a prediction:", *ledger.describe()]))
    if output != _STANDARD_OUTPUT:
        console.say(f"Wrote {n_rows:,} rows to {output}.")


def with_predictions(
    own: pd.DataFrame, model: Any, texts: pd.Series, ids: object = None
) -> pd.DataFrame:
    """Put the model's columns after the user's `own`. Rows that `texts` lacks get empty cells."""
    # With no texts at all, a blank one yields the names of the columns.
    found = pd.DataFrame(document_table(model, texts.tolist() or [""])).iloc[: len(texts)]
    found = found.drop(columns="id").set_axis(texts.index)
    # Whole numbers must not turn into floats beside empty cells.
    found = found.astype({name: object for name in found if found[name].dtype.kind in "biu"})
    parts = [own, found.reindex(own.index)]
    if ids is not None:
        parts.insert(0, pd.DataFrame({"id": ids}, own.index))
    ours = {name for part in parts if part is not own for name in part}
    parts[-2] = own.rename(columns=lambda name: f"{name} (input)" if name in ours else name)
    return pd.concat(parts, axis=1)


def _load(path: Path) -> Any:
    path = path / "model.joblib" if path.is_dir() else path
    if not path.exists():
        raise InputError(f"There is no file {path}.")
    try:
        model = joblib.load(path)
        document_table(model, [""])
    except Exception as error:  # Unpickling a wrong file can raise anything.
        raise InputError(
            f"{path} is not a topic model that takes texts, such as a report's model.joblib "
            f"({type(error).__name__}: {error})."
        ) from error
    return model


@contextmanager
def _open_output(path: Path) -> Iterator[IO[bytes]]:
    if path == _STANDARD_OUTPUT:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    else:
        with staging(path.parent) as folder, open_csv(folder / path.name) as file:
            yield file
