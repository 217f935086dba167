"""A run's progress on stderr: a bar in a terminal or a notebook, plain lines elsewhere."""

import shutil
import sys
import time
from datetime import timedelta

from rich.cells import set_cell_size

from stsemi.experiment.plan import Plan
from stsemi.experiment.task import Event, Status, Task

_LINE_SECONDS, _BAR_SECONDS = 10, 0.2
_BAR_WIDTH = 20


def say(text: str, end: str = "\n") -> None:
    print(text, end=end, file=sys.stderr, flush=True)


class RunProgress:
    """Counts fits. The time left weighs each by its data's size, as the large ones run first."""

    def __init__(self, plan: Plan, tasks: list[Task]):
        self._slots = {slot.fit.key: slot for slot in plan.slots}
        self._weights = {f.key: plan.data[t.fold.data].X.size ** 0.5 for t in tasks for f in t.fits}
        self._total, self._weight_done, self._done = sum(self._weights.values()), 0.0, 0
        self._started = self._last_shown = time.monotonic()
        # A notebook is no terminal, but heeds a carriage return too, and so needs no widget.
        self._has_bar = sys.stderr.isatty() or "ipykernel" in sys.modules
        if self._has_bar:
            self._draw("")

    def close(self) -> None:
        self._redraw("")
        say("\r" * self._has_bar + f"{self._count()} in {time.monotonic() - self._started:.1f} s")

    def show(self, event: Event) -> None:
        detail, slot = "", self._slots.get(event.key)
        if not isinstance(event, Status):
            self._done += 1
            self._weight_done += self._weights[event.key]
        elif event.text:
            detail = f"; {slot}: {event.text}" if slot else f"; {event.text}"
        else:
            return
        pause = _BAR_SECONDS if self._has_bar else _LINE_SECONDS
        if slot is None or time.monotonic() - self._last_shown > pause:
            self._draw(detail)

    def _draw(self, detail: str) -> None:
        self._last_shown, share = time.monotonic(), self._weight_done / self._total
        text = self._count()
        if share:
            seconds = (self._last_shown - self._started) * (1 / share - 1)
            text += f", about {timedelta(seconds=round(seconds))} left"
        if self._has_bar:
            self._redraw(f"{'━' * round(share * _BAR_WIDTH):·<{_BAR_WIDTH}} {text}{detail}")
        else:
            say(text + detail)

    def _redraw(self, line: str) -> None:
        if self._has_bar:
            say("\r" + set_cell_size(line, shutil.get_terminal_size().columns - 1), end="")

    def _count(self) -> str:
        return f"{self._done}/{len(self._weights)} fits"
