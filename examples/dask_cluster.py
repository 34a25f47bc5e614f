"""From Parquet files to predictions on a Dask cluster.

The texts, their counts and the predictions stay on the workers. To use several machines, give the
`Client` your cluster in place of the `LocalCluster`, and a folder that every worker can reach.
"""

import tempfile
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask import array as da
from dask import delayed
from dask.distributed import Client, LocalCluster
from sklearn.feature_extraction.text import CountVectorizer

from sktopic import DPPMedLDARegressor
from sktopic.datasets import make_reviews


def write_reviews(folder, seeds):
    folder.mkdir()
    for seed in seeds:
        texts, stars = make_reviews(2000, random_state=seed)
        pd.DataFrame({"text": texts, "stars": stars}).to_parquet(folder / f"{seed}.parquet")


def counts(texts, vectorizer):
    """Return a Dask array with a block of CSR counts for each partition of a Series."""
    empty = vectorizer.transform([""])[:0]
    transform = delayed(vectorizer.transform)
    shape = (np.nan, empty.shape[1])
    return da.concatenate(
        [da.from_delayed(transform(part), shape, meta=empty) for part in texts.to_delayed()]
    )


def read(folder):
    # Dask may merge small files when a column is selected, and not alike for every column.
    return dd.from_map(pd.read_parquet, sorted(folder.glob("*.parquet")))


def main(folder):
    write_reviews(folder / "train", range(4))
    write_reviews(folder / "test", range(4, 6))
    train, test = read(folder / "train"), read(folder / "test")

    vectorizer = CountVectorizer().fit(train["text"].head(2000))
    model = DPPMedLDARegressor(10, random_state=0)
    model.fit(counts(train["text"], vectorizer), train["stars"])

    X_test = counts(test["text"], vectorizer)
    print(f"R² on held-out reviews: {model.score(X_test, test['stars']):.2f}")
    dd.from_dask_array(model.predict(X_test)[:, None], ["stars"]).to_parquet(folder / "predicted")
    print(dd.read_parquet(folder / "predicted").head())


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as folder,
        LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None) as cluster,
        Client(cluster),
    ):
        main(Path(folder))
