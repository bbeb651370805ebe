"""Times one launch on the device, with a cold L2 and without the host's latency."""

from collections.abc import Callable
from typing import NamedTuple

from .driver import Driver, Event

FLUSH_COUNTS = (4, 16, 64)


class Sample(NamedTuple):
    seconds: float
    includes_host: bool


class Timer:
    def __init__(self, driver: Driver, flush_bytes: int) -> None:
        self.driver, self.flush_bytes = driver, flush_bytes
        self.flush_address = driver.allocate(flush_bytes)
        self.start, self.end = Event(driver), Event(driver)

    def attempt(self, launch: Callable[[], object], flushes: int) -> Sample:
        for _ in range(flushes):
            self.driver.clear(self.flush_address, self.flush_bytes)
        self.start.record()
        launch()
        self.end.record()
        # If the device is still flushing, it will find the whole interval already queued.
        was_queued_ahead = self.start.is_pending()
        return Sample(self.end.seconds_since(self.start), not was_queued_ahead)

    def measure(self, launch: Callable[[], object]) -> Sample:
        for flushes in FLUSH_COUNTS:
            sample = self.attempt(launch, flushes)
            if not sample.includes_host:
                break
        return sample
