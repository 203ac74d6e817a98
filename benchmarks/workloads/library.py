"""A linked corpus as users hold it: papers in JSON Lines and citations in CSV, joined by text ids.

    python -m benchmarks.workloads.library FOLDER              # 4,194,304 papers, 67M citations
    python -m benchmarks.workloads.library FOLDER --scale 16   # 65,536 papers, for two cores

The words are the first documents of `abstracts`, and the citations are the Kronecker graph of that
scale, so `graphs.FACTS` has their counts. The last 1% of both files' rows are written to `night/`,
as one night's arrivals; the rest to `base/`. CuPy is used where there is a GPU, and gives the same
bytes. With `--copies`, each file holds its rows that many times, under other ids each time.
"""

import argparse
from pathlib import Path

import polars as pl
import pyarrow as pa

from benchmarks.workloads import corpora, graphs
from warploom.gpu_kernels.devices import choose_devices, using
from warploom.values.arrays import to_host

PAPERS, CITATIONS = "papers.jsonl", "citations.csv"


def _work_id(column: str) -> pl.Expr:
    """An id in OpenAlex's style, in no useful order."""
    number = pl.col(column).cast(pl.Int64) * 2_654_435_761 % 2**31 + 2 * 10**9
    return "W" + number.cast(pl.String)


def papers(count: int, xp) -> pl.DataFrame:
    spelt = "".join(f"{word} " for word in corpora.vocabulary("abstracts")).encode()
    spelling = xp.frombuffer(spelt, xp.uint8).reshape(-1, corpora.WORD_BYTES)
    texts = [
        pa.LargeStringArray.from_buffers(
            len(offsets) - 1,
            pa.py_buffer(to_host(offsets * corpora.WORD_BYTES)),
            pa.py_buffer(to_host(spelling[words])),
        )
        for offsets, words, _ in corpora.batches("abstracts", xp, 0, count)
    ]
    frame = pl.DataFrame({"text": pl.Series(pa.chunked_array(texts))}).with_row_index("row")
    year = 2000 + pl.col("row").cast(pl.Int64) * 25 // count
    return frame.select(id=_work_id("row"), year=year, text=pl.col("text").str.strip_chars_end())


def citations(scale: int, xp) -> pl.DataFrame:
    src, dst = graphs.edges(f"kron{scale}", xp)
    frame = pl.DataFrame({"src": to_host(src), "dst": to_host(dst)})
    return frame.select(source=_work_id("src"), target=_work_id("dst"))


def write(folder: Path, scale: int, copies: int = 1) -> None:
    with using(choose_devices()[0]) as xp:
        frames = {PAPERS: papers(2**scale, xp), CITATIONS: citations(scale, xp)}
    for name, frame in frames.items():
        cut = len(frame) * 99 // 100
        for part, rows in (("base", frame[:cut]), ("night", frame[cut:])):
            (folder / part).mkdir(parents=True, exist_ok=True)
            with (folder / part / name).open("wb") as file:
                for copy in range(copies):
                    ids = pl.col("^(id|source|target)$")
                    own = rows.with_columns(ids + chr(ord("a") + copy)) if copy else rows
                    if name == PAPERS:
                        own.write_ndjson(file)
                    else:
                        own.write_csv(file, include_header=not copy)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Write a synthetic linked corpus.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--scale", type=int, default=22, choices=range(16, 23))
    parser.add_argument("--copies", type=int, default=1, choices=range(1, 26))
    args = parser.parse_args()
    write(args.folder, args.scale, args.copies)
