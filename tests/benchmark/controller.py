"""What the plugins cost when Argo CD's real controller restarts."""

from __future__ import annotations

import contextlib
import copy
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator, Mapping, Sequence

from benchmark.bench import ARGOCD_RELEASE, STOCK, Bench, Cost, expect
from benchmark.logins import pod_env
from benchmark.report import Row, at_most, beside, times_less
from standins.entra import Entra
from support import argocd as real_argocd, cluster as real_cluster, manifests
from support.argocd import Application, ArgoCd
from support.programs import BINARY

CLUSTERS = 20
IDENTITIES = 5


@dataclass(frozen=True)
class Total:
    runs: int
    cpu_ms: float
    requests: int


@contextlib.contextmanager
def _argocd(bench: Bench) -> Iterator[ArgoCd]:
    with real_cluster.running(bench.new_folder(), bench.ca, bench.peer("etcd"),
                              bench.peer("kube-apiserver")) as cluster, \
            real_argocd.running(ARGOCD_RELEASE, bench.argocd, bench.peer("redis-server"), cluster,
                                bench.new_folder()) as argocd:
        yield argocd


def _add_fleet(bench: Bench, argocd: ArgoCd, entra: Entra) -> list[Application]:
    """One application for each cluster. All are one API server: to Argo CD a query makes its
    address another cluster's, and client-go drops the query."""
    entra.issuer = argocd.cluster.entra.issuer  # the one that the API server trusts
    identities = [pod_env(bench, entra) for _ in range(IDENTITIES)]
    for identity in identities:
        argocd.cluster.grant(identity["AZURE_CLIENT_ID"])
    fleet = []
    for number in range(CLUSTERS):
        target = copy.copy(argocd.cluster)
        target.url += f"?cluster={number}"
        fleet.append(Application(argocd, manifests.exec_config(identities[number % IDENTITIES]),
                                 target))
    return fleet


def _start(bench: Bench, argocd: ArgoCd, fleet: Sequence[Application], plugin: Path,
           route: Mapping[str, str]) -> list[Cost]:
    """The plugin's runs, from a new pod's start until it has found every application in sync."""
    for application in fleet:
        stored = argocd.cluster.request("GET", application.path)[1]
        status, _ = argocd.cluster.request("PUT", application.path, {**stored, "status": {}})
        expect(status == 200, "an application's status could not be cleared")
    costs = bench.new_folder() / "costs"
    with argocd.controller({**bench.new_user(), **route,
                            "PATH": f"{bench.wrap(plugin, costs)}:{os.defpath}"}):
        for application in fleet:
            application.wait_until_synced()
    return Cost.read_all(costs)


def restart(bench: Bench) -> Iterator[Row]:
    """Restart of the real controller: 20 clusters, 5 identities, empty cache"""
    with bench.public_entra() as (entra, route), _argocd(bench) as argocd:
        fleet = _add_fleet(bench, argocd, entra)

        def total(plugin: Path) -> Total:
            entra.requests.clear()
            costs = _start(bench, argocd, fleet, plugin, route)
            expect(not any(cost.failed for cost in costs), f"a run of {plugin} failed")
            return Total(len(costs), sum(cost.cpu_ms for cost in costs), len(entra.requests))

        total(BINARY)  # the first start deploys the applications, so it is no restart
        ours, stock = total(BINARY), total(bench.argocd())
    yield beside("runs of the plugin", ours.runs, {STOCK: stock.runs})
    yield times_less("their CPU", ours.cpu_ms, STOCK, stock.cpu_ms)
    yield at_most("requests to Entra", ours.requests, IDENTITIES, peers={STOCK: stock.requests})
