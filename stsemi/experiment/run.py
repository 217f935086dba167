"""Computing what the store lacks."""

from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass, field

from stsemi.experiment.plan import Plan
from stsemi.experiment.reads import matcher
from stsemi.experiment.store import Store
from stsemi.experiment.task import Event, Outcome, Record, Status


@dataclass
class Run:
    """How far a plan has got: its records, errors and warnings, each by the key of a fit."""

    plan: Plan
    records: dict[str, Record]
    errors: dict[str, str] = field(default_factory=dict)
    warnings: dict[str, tuple[str, ...]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        """Set aside the stored fits whose method has read a file that is different now."""
        matches = matcher(self.plan.snapshot.root)
        self.records = {key: r for key, r in self.records.items() if matches(r.reads)}

    def collect(
        self, batches: Generator[list[Event]], store: Store, show: Callable[[Event], None]
    ) -> None:
        """Store each finished fit as it arrives. Failures are never stored, so a rerun retries."""
        with closing(batches):
            for events in batches:
                new = {
                    event.key: event
                    for event in events
                    if isinstance(event, Outcome) and not self._has(event.key)
                }
                if finished := {key: o.record for key, o in new.items() if o.record is not None}:
                    store.save(finished)
                self.records |= finished
                self.errors |= {key: o.error for key, o in new.items() if o.record is None}
                self.warnings |= {key: o.warnings for key, o in new.items() if o.warnings}
                for event in events:
                    if isinstance(event, Status):
                        show(event)
                for outcome in new.values():
                    show(outcome)

    def _has(self, key: str) -> bool:
        return key in self.records or key in self.errors
