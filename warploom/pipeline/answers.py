"""Trends and comparisons for the direct command and call, which have no run to make them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from warploom.errors import InputError
from warploom.params.compute import ComputeParams
from warploom.params.inputs import TextInput
from warploom.params.timing import Timing
from warploom.params.trends import TrendParams
from warploom.pipeline.results import COMPARISONS, TRENDS

if TYPE_CHECKING:
    import pyarrow as pa

    from warploom.values.topics import TopicModel


class Questions:
    """What the options ask for. A mistake in them is refused here, before any training."""

    def __init__(self, reading: TextInput, timing: Timing, trends: TrendParams) -> None:
        if trends.period and not reading.time_column:
            raise InputError("period needs each document's time.", "Name it with --time-column.")
        asked = {TRENDS: reading.time_column, COMPARISONS: reading.compare_column}
        self.analyses = [analysis for analysis, wanted in asked.items() if wanted]
        self._options = {"period": trends.period, "timezone": timing.timezone}
        self._compared = reading.compare_column

    def answer(self, model: TopicModel, records: pa.Table | None) -> dict[str, Any]:
        """The analyses' values, by their names."""
        if records is None and self.analyses:  # a matrix, whose links have the times
            import pyarrow as pa

            records = pa.table({"id": pa.nulls(len(model.mixtures.offsets) - 1)})
        given = {"topics": model, "records": records, "compared": self._compared, **self._options}
        return {analysis.name: analysis.make(given, ComputeParams()) for analysis in self.analyses}
