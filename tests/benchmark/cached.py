"""What a cache hit of each further login costs, beside Azure's."""

from __future__ import annotations

import contextlib
import os
from typing import Callable, Iterator

from benchmark.bench import Bench, Job, expect
from benchmark.logins import ALWAYS_A_HIT, pod_env
from benchmark.report import Row, beside, within
from standins.google_cli import FakeGcloud
from standins.oidc import Client, OidcProvider
from support.programs import BINARY

# Two runs of one login differ by a few hundredths.
_NOISE = 1.05


def _oidc_machine(bench: Bench, servers: contextlib.ExitStack) -> Job:
    provider = servers.enter_context(OidcProvider(bench.certificate))
    client = Client(secret="benchmark" * 4)
    return Job([BINARY, *provider.register(client), "--grant-type", "client-credentials"],
               {"ARGOCD_K8S_AUTH_OIDC_CLIENT_SECRET": client.secret})


def _oidc_person(bench: Bench, servers: contextlib.ExitStack) -> Job:
    provider = servers.enter_context(OidcProvider(bench.certificate))
    provider.passwords["operator"] = password = "benchmark" * 2
    return Job([BINARY, *provider.register(Client()), "--username", "operator"],
               {"ARGOCD_K8S_AUTH_OIDC_PASSWORD": password})


def _gcloud(bench: Bench, servers: contextlib.ExitStack) -> Job:
    home = bench.new_folder()
    FakeGcloud(home, home, home, "operator@example.test")
    return Job([BINARY, "gcp", "--gcloud"], {"HOME": home, "PATH": f"{home}:{os.defpath}"})


# Each starts the servers that its first run needs, and gives that run.
LOGINS: dict[str, Callable[[Bench, contextlib.ExitStack], Job]] = {
    "`oidc`, client credentials": _oidc_machine,
    "`oidc`, a password": _oidc_person,
    "`gcp --gcloud`": _gcloud,
}


def other_hits(bench: Bench) -> Iterator[Row]:
    """Cache hits of other logins"""
    with contextlib.ExitStack() as servers:
        azure = Job([BINARY, "azure"], pod_env(bench, servers.enter_context(bench.entra())))
        jobs = [Job([*job.command, "--output", "json"],
                    {**bench.new_user(), **ALWAYS_A_HIT, **job.env})
                for job in (azure, *(set_up(bench, servers) for set_up in LOGINS.values()))]
        bench.run(jobs)
    repetitions = 10 * bench.repetitions
    baseline, *costs = bench.compare(*jobs, repetitions=repetitions)
    expect(bench.output.count('"cache"') == len(jobs) * repetitions, "a run missed the cache")
    for name, cost in zip(LOGINS, costs):
        if LOGINS[name] is _oidc_person:  # slow on purpose, so that a password is slow to guess
            yield beside(f"time of {name}", cost.wall_ms, {"an Azure hit": baseline.wall_ms}, "ms")
        else:
            yield within(f"time of {name}", cost.wall_ms, "an Azure hit", baseline.wall_ms, _NOISE)
