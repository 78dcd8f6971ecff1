"""What every scenario measures with."""

from __future__ import annotations

import contextlib
import os
import shlex
import statistics
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Iterable, Iterator, Mapping, Sequence

from standins import pki
from standins.entra import PUBLIC_HOST, Entra
from standins.proxy import Proxy
from support import programs

SYSTEM_BUNDLE = Path("/etc/ssl/certs/ca-certificates.crt")
ARGOCD_RELEASE = "3.4"
STOCK = f"Argo CD {ARGOCD_RELEASE}'s plugin"


class NotMeasured(Exception):
    """The scenario did not run as intended, so its figures would mislead."""


def expect(condition: object, otherwise: str) -> None:
    if not condition:
        raise NotMeasured(otherwise)


@dataclass(frozen=True)
class Job:
    command: Sequence[object]
    env: Mapping[str, object]


@dataclass(frozen=True)
class Cost:
    wall_ms: float
    cpu_ms: float
    rss_mib: float
    failed: bool = False

    @staticmethod
    def read_all(file: Path) -> list[Cost]:
        """What the launcher has recorded, in the order of its jobs."""
        rows = sorted(tuple(map(int, line.split())) for line in file.read_text().splitlines())
        return [Cost(wall / 1000, cpu / 1000, rss / 1024, status != 0)
                for _, status, wall, cpu, rss in rows]

    @staticmethod
    def typical(costs: Sequence[Cost]) -> Cost:
        """Median times, and the highest peak."""
        return Cost(statistics.median(cost.wall_ms for cost in costs),
                    statistics.median(cost.cpu_ms for cost in costs),
                    max(cost.rss_mib for cost in costs))


class Bench:
    def __init__(self, folder: Path, repetitions: int) -> None:
        self.folder, self.repetitions = folder, repetitions
        self.output = ""  # what the latest jobs printed
        self._launcher = folder / "launcher"
        subprocess.run(["c++", "-std=c++20", "-O1", "-static", "-o", self._launcher,
                        Path(__file__).with_name("launcher.cpp")], check=True)
        # A chain like Entra's own: RSA, with an intermediate. Its root ends the system's bundle.
        self.ca = pki.root("Benchmark Root", key=pki.rsa_key("root"))
        issuing = self.ca.intermediate("Benchmark Issuing", key=pki.rsa_key("issuing"))
        self.certificate = issuing.leaf(*pki.LOOPBACK, PUBLIC_HOST, key=pki.rsa_key("server"))
        self._bundle = folder / "bundle.pem"
        self._bundle.write_bytes(SYSTEM_BUNDLE.read_bytes() + self.ca.pem)

    def entra(self) -> Entra:
        return Entra(self.certificate)

    @contextlib.contextmanager
    def public_entra(self) -> Iterator[tuple[Entra, dict[str, str]]]:
        """A stand-in under Entra's real name, as Argo CD's plugin takes no other, and the variable
        that leads to it."""
        with Entra(self.certificate, name=PUBLIC_HOST) as entra, \
                Proxy({PUBLIC_HOST: entra}) as proxy:
            yield entra, {"HTTPS_PROXY": proxy.url}

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.folder))

    def new_user(self) -> dict[str, str]:
        """An environment with an empty home, and so with empty caches."""
        return {"HOME": str(self.new_folder()), "PATH": os.defpath,
                "SSL_CERT_FILE": str(self._bundle)}

    def peer(self, name: str) -> Path:
        path = programs.find_peer(name)
        if path is None:
            raise NotMeasured(f"{name} is not installed")
        return path

    def argocd(self, component: str = "argocd-k8s-auth") -> Path:
        binary = programs.find_argocd(ARGOCD_RELEASE)
        if binary is None:
            raise NotMeasured(f"Argo CD {ARGOCD_RELEASE} is not installed")
        link = self.new_folder() / component
        link.symlink_to(binary)  # the name chooses the component
        return link

    def wrap(self, plugin: Path, costs: Path) -> Path:
        """A folder for the PATH, whose `argocd-k8s-auth` runs `plugin` and adds to `costs`."""
        script = self.new_folder() / "argocd-k8s-auth"
        command = shlex.join(map(str, (self._launcher, "--one", costs, plugin)))
        script.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        script.chmod(0o755)
        return script.parent

    def run(self, jobs: Iterable[Job], at_once: int = 1, may_fail: bool = False) -> list[Cost]:
        """The cost of each job, in order."""
        jobs_file, costs_file, output = (self.folder / name for name in ("jobs", "costs", "output"))
        jobs_file.write_text("".join(
            "\t".join([*(f"{name}={value}" for name, value in job.env.items()),
                       *map(str, job.command)]) + "\n" for job in jobs))
        output.write_text("")
        with output.open("a") as stdout:
            errors = subprocess.run([self._launcher, str(at_once), jobs_file, costs_file],
                                    stdin=subprocess.DEVNULL, stdout=stdout, stderr=subprocess.PIPE,
                                    text=True, check=True).stderr
        self.output = output.read_text()
        costs = Cost.read_all(costs_file)
        expect(may_fail or not any(cost.failed for cost in costs),
               f"a run failed: {(errors or self.output)[:300]!r}")
        return costs

    def compare(self, *jobs: Job, repetitions: int | None = None) -> list[Cost]:
        """Each job's typical cost. They take turns, so that a drift in speed touches all alike."""
        costs = self.run(jobs * (repetitions or self.repetitions))
        return [Cost.typical(costs[index::len(jobs)]) for index in range(len(jobs))]
