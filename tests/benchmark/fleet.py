"""What `doctor` costs on a fleet."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Iterator

from benchmark.bench import Bench, Cost, Job, expect
from benchmark.report import Row, at_most, within
from standins import jwt
from standins.entra import Entra
from standins.server import Reply, Request, StandIn
from standins.workload import Workload
from support import manifests
from support.programs import BINARY


class AgreeableCluster(StandIn):
    """Allows everything. A real API server would take the CPU from the program being measured."""

    def handle(self, request: Request) -> Reply:
        if request.path.endswith("/version"):
            return Reply.json({"gitVersion": "v1.34.0"})
        user = jwt.claims(request.headers["Authorization"].removeprefix("Bearer "))["sub"]
        return Reply.json({"status": {"allowed": True, "userInfo": {"username": user}}}, 201)


def _write_fleet(bench: Bench, entra: Entra, server: str, size: int) -> Path:
    """As `kubectl get secrets -o yaml` prints it. Every cluster has a CA, and one of 50 ids."""
    folder = bench.new_folder()
    trust = {"caData": manifests.b64(bench.ca.pem)}
    configs = [manifests.exec_config(Workload(entra, folder / "token").env, tlsClientConfig=trust)
               for _ in range(50)]
    return manifests.write(folder / "fleet.yaml", manifests.listing(*(
        manifests.cluster_secret(configs[number % 50], f"cluster-{number}",
                                 f"{server}/clusters/{number}", encoded=True)
        for number in range(size))))


def _doctor(bench: Bench, mode: str, fleet: Path, size: int) -> Cost:
    costs = []
    for _ in range(min(bench.repetitions, 3)):
        costs += bench.run([Job([BINARY, "doctor", mode, fleet, "--output", "json"],
                                {**bench.new_user(), "PATH": BINARY.parent})])
        expect(json.loads(bench.output)["summary"]["passed"] == size, "a cluster did not pass")
    return Cost.typical(costs)


def lint(bench: Bench) -> Iterator[Row]:
    """`doctor --lint`, 5,000 Secrets"""
    with bench.entra() as entra:
        small, large = (
            _doctor(bench, "--lint", _write_fleet(bench, entra, manifests.SERVER, size), size)
            for size in (1000, 5000))
    yield at_most("time", large.wall_ms / 1000, 2, "s")
    yield at_most("peak RSS", large.rss_mib, 200, "MiB")
    yield within("CPU per Secret", large.cpu_ms / 5, "of 1,000", small.cpu_ms, 1.25, "µs")


def connect(bench: Bench) -> Iterator[Row]:
    """`doctor --connect`, 500 clusters, 50 identities, 100 ms latency"""
    with bench.entra() as entra, AgreeableCluster(bench.certificate) as cluster:
        entra.latency = cluster.latency = 0.1
        cost = _doctor(bench, "--connect", _write_fleet(bench, entra, cluster.url, 500), 500)
    yield at_most("time", cost.wall_ms / 1000, 15, "s")
    yield at_most("exchanges", len(entra.exchanges) / min(bench.repetitions, 3), 50)
