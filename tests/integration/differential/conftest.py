"""Runs a table's trials side by side, since a failing stock plugin goes on trying for a minute."""

import contextlib
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from integration.differential.table import FAILS, KUBELOGIN, OURS
from support import programs
from support.logins import Stage
from support.plugin import Plugin

MOST_WAITING = 64
# A run that lasts longer than this is pausing between attempts, and leaves the CPU to the next.
BUSY_SECONDS = 1.5


@pytest.fixture(scope="module")
def outcome_of(request, peer, argocd_program, ca, ca_file, dead_port, tmp_path_factory):
    """`outcome_of(trial)` is the identity that it logged in as, and the run's Result."""
    parent, cpu = tmp_path_factory.mktemp("trials"), threading.Semaphore(2)

    def program_of(side):
        if side == OURS:
            return programs.BINARY
        return peer(side) if side == KUBELOGIN else argocd_program(side, "argocd-k8s-auth")

    def run(trial, program):
        with contextlib.ExitStack() as stack:
            with cpu:
                folder = Path(tempfile.mkdtemp(dir=parent))
                plugin = Plugin(program, folder, ca_file, dead_port)
                stack.callback(plugin.close)
                world = trial.world(Stage(plugin, ca, folder, stack.enter_context))
                trial.case.arrange(world)
                args = ["get-token", *world.args[1:]] if trial.side == KUBELOGIN else world.args
                running = plugin.start(*args, env=world.env)
                running.ends_within(BUSY_SECONDS)
            result = running.wait(180)
            token = result.json["status"].get("token") if result.code == 0 else None
            return token and world.identify(token) or FAILS, result

    chosen = [item.callspec.params["trial"] for item in request.session.items
              if item.module is request.module and "outcome_of" in item.fixturenames]
    # The peers' failures take longest, so they start first.
    chosen.sort(key=lambda trial: trial.side == OURS or trial.case.outcomes[trial.side] != FAILS)
    with ThreadPoolExecutor(MOST_WAITING) as pool:
        started = {}
        for trial in chosen:
            with contextlib.suppress(pytest.skip.Exception, pytest.fail.Exception):
                started[trial] = pool.submit(run, trial, program_of(trial.side))

        def outcome(trial):
            program = program_of(trial.side)  # skips or fails the tests of a missing peer
            return started.pop(trial).result() if trial in started else run(trial, program)

        yield outcome
