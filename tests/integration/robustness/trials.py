"""Runs many logins so that their waits overlap, and their work does not.

A hundred runs that start at once share the processors with each other, and with the other tests.
Each then gets so little time that its deadline can pass before its first request.
"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from standins.server import StandIn
from support.daemons import wait_until
from support.logins import Login
from support.plugin import Plugin


@dataclass
class Trial:
    """One login with a home and stand-ins of its own. `server` is the one to misbehave."""

    name: str
    plugin: Plugin
    login: Login
    server: StandIn | None = None

    def start(self, *args, before=(), **options):
        return self.plugin.start(*before, *self.login.args, *args, env=self.login.env, **options)

    def start_and_let_it_work(self, *args, **options):
        """Returns the run once it has ended, or has asked the server that is to misbehave."""
        run = self.start(*args, **options)
        wait_until(lambda: run.process.poll() is not None or (self.server and self.server.requests))
        return run


def finished(trials, *args, **options):
    """Pairs each trial with the result of its run."""
    # A thread waits for each run from the start, so that a result's time is that run's own.
    with ThreadPoolExecutor(len(trials)) as pool:
        results = [pool.submit(trial.start_and_let_it_work(*args, **options).wait)
                   for trial in trials]
    return [(trial, result.result()) for trial, result in zip(trials, results)]
