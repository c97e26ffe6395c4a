"""What the commands that can link signals over time share."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np

from gspcli.commands.stage import SignalStage
from gspcli.core.graph.kinds import laplacian_of
from gspcli.errors import UsageError, first_few, option
from gspcli.model.bundle import Bundle
from gspcli.model.option import Option
from gspcli.model.signals import ADDED_AXES, Axis, Signals, default_names
from gspcli.runtime.progress import note

if TYPE_CHECKING:
    from gspcli.core.time.timeline import Timeline


@dataclass(frozen=True, kw_only=True)
class TimeStage(SignalStage):
    """A command that works on each signal alone, or on the product of the graph with time."""

    time: Annotated[bool, Option("Link each signal to the next in time.")] = False
    time_weight: Annotated[float | None, Option("The weight of those links; implies --time.", "B", positive=True)] = (
        None
    )

    @property
    def over_time(self) -> bool:
        """Whether the signals are to be linked."""
        return self.time or self.time_weight is not None

    @property
    def needs_time(self) -> bool:
        return self.over_time or super().needs_time

    def prepare(self, bundle: Bundle) -> Bundle:
        bundle = super().prepare(bundle)
        if not bundle.signal or not (self.over_time or self.keeps_gaps):
            return bundle
        if np.iscomplexobj(bundle.signal.values) or np.iscomplexobj(laplacian_of(bundle).adjacency.data):
            what = "this command" if self.keeps_gaps else option("time")
            raise UsageError(f"{what} needs real signals and a real Laplacian, such as {option('kind', 'normalized')}.")
        if self.over_time:
            return bundle.holding(bundle.signal.holding(bundle.signal.values, mixes_columns=True))
        return bundle

    def timeline(self, signals: Signals) -> "Timeline | None":
        """Return the order and spacing of the time steps. If they are not to be linked, suggest it where it fits."""
        index = time_axis(signals)
        axis = signals.axes[index]
        if not self.over_time:
            if len(axis.labels) > 1 and axis.labels[:2] != default_names(2) and _are_timestamps(axis):
                note(f"each time step is treated alone. {option('time')} links them, which usually does better.")
            return None
        if len(axis.labels) == 1:
            note(f"there is one time step, so {option('time')} has nothing to link.")
        from gspcli.core.time.timeline import Timeline
        from gspcli.formats.times.labels import parse_distinct_times

        times = parse_distinct_times(axis)
        if times is None and axis.heading is not None and len(axis.labels) > 1:
            note(f"the labels {first_few(axis.labels, 3)} are not times, so they count as equal steps, in this order.")
        return Timeline.of([len(each.labels) for each in signals.axes], index, times)


def _are_timestamps(axis: Axis) -> bool:
    from gspcli.formats.times.labels import are_timestamps

    return are_timestamps(axis.labels)


def time_axis(signals: Signals) -> int:
    """Return the index of the axis that is named time, or else of the first that the signals came with."""
    own = [index for index, axis in enumerate(signals.axes) if axis.name not in ADDED_AXES] or [0]
    return next((index for index in own if signals.axes[index].name == "time"), own[0])


def merged_facts(parts: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """Return the facts of one feature or signal as they are, and those of several as lists."""
    names = dict.fromkeys(name for part in parts for name, value in part.items() if value is not None)
    if len(parts) == 1:
        return {name: parts[0][name] for name in names}
    lists = {name: [part[name] for part in parts] for name in names}
    return {name: [float(f"{v:.4g}") if isinstance(v, float) else v for v in values] for name, values in lists.items()}


def in_words(fact: float | list[float | None]) -> str:
    """Return one number, or the first few of a list, for a note."""
    numbers = fact if isinstance(fact, list) else [fact]
    return ", ".join("none" if each is None else f"{each:.3g}" for each in numbers[:8]) + ", …" * (len(numbers) > 8)
