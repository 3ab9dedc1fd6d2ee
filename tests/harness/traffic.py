"""Steady requests from threads, while a test does something else."""

import collections
import contextlib
import threading
import time

from harness.system import wait_for


class Traffic:
    """Repeats each action. An action returns its response's status, and what it raises counts by name."""

    def __init__(self, *actions, interval=0.01):
        self.outcomes = collections.Counter()
        self.rounds = [0] * len(actions)
        self.longest_wait = 0
        self.done = threading.Event()
        self.threads = [
            threading.Thread(target=self.repeat, args=[*item, interval]) for item in enumerate(actions)
        ]

    def repeat(self, index, action, interval):
        while not self.done.wait(interval):
            began = time.monotonic()
            try:
                outcome = action()
            except Exception as error:
                outcome = repr(error)
            self.longest_wait = max(self.longest_wait, time.monotonic() - began)
            self.outcomes[outcome] += 1
            self.rounds[index] += 1

    def flows(self):
        """Waits until each action has been begun and finished anew."""
        before = list(self.rounds)
        wait_for(lambda: all(now > then + 1 for now, then in zip(self.rounds, before)), timeout=90)

    @contextlib.contextmanager
    def running(self):
        for thread in self.threads:
            thread.start()
        try:
            self.flows()
            yield self
            self.flows()
        finally:
            self.done.set()
            for thread in self.threads:
                thread.join()
