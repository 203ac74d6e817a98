"""The groups that a graph's triangles form, the same from any device."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, cast

from warploom.errors import InputError

if TYPE_CHECKING:
    import polars as pl
    import pyarrow as pa

    from warploom.values.arrays import HostArray

TABLES = ("groups", "members", "bridges", "trusses")
LISTED = 10  # groups in a summary


@dataclass(frozen=True, eq=False, repr=False)
class Groups:
    """The sets of one truss's edges that triangles join. Each JSON key is an attribute."""

    truss: int
    given: bool  # else it is the truss with the most groups
    max_truss: int  # 2 if there is no triangle, and 0 if there is no edge
    group_rows: pa.Table
    member_rows: pa.Table
    truss_rows: pa.Table
    # Each bridge's rows among the members, and where each bridge's start.
    bridge_members: HostArray
    bridge_offsets: HostArray
    # For each of the largest groups, its best linked members (`ids`), their `degrees` in it,
    # its `edges` among them (positions in `ids`, two at a time), and which are `bridges`.
    cores: pa.Table
    device: str
    device_name: str
    device_reason: str
    peak_bytes: int
    seconds: dict[str, float]

    @property
    def groups(self) -> int:
        return len(self.group_rows)

    @property
    def largest(self) -> int:
        """The vertices of the largest group."""
        return int(self.group_rows["vertices"][0].as_py()) if self.groups else 0

    @property
    def bridges(self) -> int:
        """The vertices that are in several groups."""
        return len(self.bridge_offsets) - 1

    @property
    def members(self) -> int:
        """The vertices that are in any group."""
        return len(self.member_rows) - len(self.bridge_members) + self.bridges

    @property
    def top(self) -> list[dict[str, Any]]:
        """The largest groups, each with a few of its best linked members' `ids`."""
        rows = self.group_rows.slice(0, LISTED).drop_columns("truss").to_pylist()
        ids = self.cores["ids"].slice(0, LISTED).to_pylist()
        return [row | {"ids": some[:3]} for row, some in zip(rows, ids, strict=True)]

    def table(self, name: str = "groups") -> pa.Table:
        """One of these tables:

        groups: `group`, `truss`, `vertices`, `edges` and `density`, largest first.
        members: `group` and `id`.
        bridges: the `id` and `groups` of each vertex that is in several, those in most first.
        trusses: each `truss` with its `edges` and `groups`; at most the one, if it was given.
        """
        if name not in TABLES:
            raise InputError(f"There is no table {name!r}.", f"There are: {', '.join(TABLES)}.")
        if name == "bridges":
            return self.first_bridges(self.bridges)
        return {"groups": self.group_rows, "members": self.member_rows}.get(name, self.truss_rows)

    def first_bridges(self, count: int) -> pa.Table:
        """The first rows of the table of bridges."""
        import pyarrow as pa

        from warploom.values.arrow import from_numpy

        offsets = self.bridge_offsets[: count + 1]
        rows = self.bridge_members[: offsets[-1]]
        ids = self.member_rows["id"].take(from_numpy(rows[offsets[:-1]]))
        groups = self.member_rows["group"].take(from_numpy(rows)).combine_chunks()
        lists = pa.ListArray.from_arrays(from_numpy(offsets), groups)
        return pa.Table.from_arrays([ids, lists], ["id", "groups"])

    def to_polars(self, name: str = "groups") -> pl.DataFrame:
        """`table(name)` as a Polars frame."""
        import polars as pl

        return cast(pl.DataFrame, pl.from_arrow(self.table(name)))

    def summary(self) -> dict[str, Any]:
        """The result's JSON."""
        return {key: getattr(self, key) for key in _KEYS}

    def __repr__(self) -> str:
        shown = ("groups", "truss", "max_truss", "largest", "device")
        return f"Groups({', '.join(f'{key}={getattr(self, key)!r}' for key in shown)})"

    def _repr_html_(self) -> str:
        shown = ("groups", "truss", "max_truss", "largest", "members", "bridges")
        rows = (f"<tr><th>{key}</th><td>{getattr(self, key):,}</td></tr>" for key in shown)
        return f"<table>{''.join(rows)}</table>"


_KEYS = (
    *("groups", "truss", "given", "max_truss", "largest", "members", "bridges", "top"),
    *("device", "device_name", "device_reason", "peak_bytes", "seconds"),
)
