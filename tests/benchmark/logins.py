"""What a login costs."""

from __future__ import annotations

import json
import secrets
import shutil
import time
from pathlib import Path
from typing import Iterable, Iterator, Mapping

from benchmark.bench import STOCK, Bench, Cost, Job, expect
from benchmark.report import Row, at_most, times_less, within
from standins.entra import AKS_SERVER_ID, TENANT, Entra
from standins.workload import Workload
from support.programs import BINARY

TRUE = "/bin/true"

# Measuring can take longer than a token is reused by default.
ALWAYS_A_HIT = {"ARGOCD_K8S_AUTH_CACHE_MAX_AGE": "30m"}


def _ours(env: Mapping[str, object]) -> Job:
    return Job([BINARY, "azure"], env)


def _stock(bench: Bench, env: Mapping[str, object]) -> Job:
    return Job([bench.argocd(), "azure"], env)


def _kubelogin(bench: Bench, env: Mapping[str, object], login: str = "workloadidentity") -> Job:
    return Job([bench.peer("kubelogin"), "get-token", "--login", login,
                "--server-id", AKS_SERVER_ID, "--disable-instance-discovery"], env)


def pod_env(bench: Bench, entra: Entra) -> dict[str, str]:
    return Workload(entra, bench.new_folder() / "token").env


def _tokens_printed(bench: Bench) -> int:
    return bench.output.count('"ExecCredential"')


def aws_env(bench: Bench) -> dict[str, str]:
    return {**bench.new_user(), "AWS_REGION": "eu-west-1", "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_ACCESS_KEY_ID": "AKIABENCHMARK0000000", "AWS_SECRET_ACCESS_KEY": "benchmark" * 4}


def azurecli_env(bench: Bench, folder: Path) -> dict[str, str]:
    """A signed-in `az` in `folder`, which adds a line to `runs` there each time it runs."""
    reply = json.dumps({"accessToken": "opaque", "expires_on": int(time.time()) + 3600})
    (folder / "az").write_text(
        f"#!/bin/sh\n# for python -m azure.cli\necho >> {folder}/runs\necho '{reply}'\n")
    (folder / "msal_token_cache.json").write_text(
        json.dumps({"AccessToken": {"key": {"secret": "opaque"}}}))
    (folder / "az").chmod(0o755)
    (folder / "azureProfile.json").write_text(json.dumps({"subscriptions": [{
        "id": TENANT, "tenantId": TENANT, "isDefault": True, "environmentName": "AzureCloud",
        "user": {"name": "operator@example.test", "type": "user"}}]}))
    return {**bench.new_user(), "PATH": f"{folder}:/bin", "AZURE_CONFIG_DIR": str(folder),
            "AAD_LOGIN_METHOD": "azurecli"}


def _expect_tokens(bench: Bench, count: int) -> None:
    expect(_tokens_printed(bench) == count, "a run printed no credential")


def hit(bench: Bench) -> Iterator[Row]:
    """Cache hit (Argo CD's plugin has no cache, and makes an exchange)"""
    with bench.public_entra() as (entra, route):
        env = {**bench.new_user(), **route, **pod_env(bench, entra), **ALWAYS_A_HIT}
        jobs = _ours(env), _stock(bench, env), _kubelogin(bench, env)
        bench.run(jobs * 2)
        entra.requests.clear()
        bench.run([jobs[2]])
        expect(not entra.requests, "kubelogin does not cache here: it needs the kernel keyring")
        bench.run([jobs[0]])
        requests = len(entra.requests)
        entra.exchanges.clear()
        # The first program after a large one finds the processor's caches cold. That turn goes to
        # a run that is not counted, so that ours and /bin/true start alike.
        _, true, ours, stock, kubelogin = bench.compare(*[Job([TRUE], env)] * 2, *jobs)
        _expect_tokens(bench, len(jobs) * bench.repetitions)
    expect(len(entra.exchanges) == bench.repetitions, "a run missed the cache")
    yield times_less("CPU", ours.cpu_ms, STOCK, stock.cpu_ms, 50)
    yield times_less("CPU", ours.cpu_ms, "kubelogin", kubelogin.cpu_ms)
    yield within("time", ours.wall_ms, TRUE, true.wall_ms, 3)
    yield at_most("peak RSS", ours.rss_mib, 5.5, "MiB",
                  {STOCK: stock.rss_mib, "kubelogin": kubelogin.rss_mib})
    yield at_most("requests", requests, 0)


def exchange(bench: Bench) -> Iterator[Row]:
    """One exchange, empty cache, whole CA bundle"""
    with bench.public_entra() as (entra, route):
        pod = {**route, **pod_env(bench, entra)}
        jobs = _ours(pod), _stock(bench, pod), _kubelogin(bench, pod)
        costs = bench.run(Job(job.command, {**bench.new_user(), **job.env})
                          for job in jobs * bench.repetitions)
    expect(len(entra.exchanges) == len(costs), "a run made no exchange")
    ours, stock, kubelogin = (Cost.typical(costs[turn::len(jobs)]) for turn in range(len(jobs)))
    yield times_less("CPU", ours.cpu_ms, STOCK, stock.cpu_ms, 18)
    yield times_less("CPU", ours.cpu_ms, "kubelogin", kubelogin.cpu_ms, 7)
    yield at_most("peak RSS", ours.rss_mib, 8, "MiB",
                  {STOCK: stock.rss_mib, "kubelogin": kubelogin.rss_mib})


def burst(bench: Bench) -> Iterator[Row]:
    """1,000 logins as 50 identities, 32 at a time, 100 ms latency"""
    with bench.public_entra() as (entra, route):
        entra.latency = 0.1
        user = {**bench.new_user(), **route}
        pods = [{**user, **pod_env(bench, entra)} for _ in range(50)]

        def run(jobs: Iterable[Job]) -> tuple[float, int, int]:
            entra.exchanges.clear()
            # Neighbours race for one token, and kubelogin can then tear its own cache.
            costs = bench.run((job for job in jobs for _ in range(20)), at_once=32, may_fail=True)
            return (sum(cost.cpu_ms for cost in costs) / 1000, len(entra.exchanges),
                    len(costs) - _tokens_printed(bench))

        cpu, exchanges, failures = zip(run(_ours(env) for env in pods),
                                       run(_stock(bench, env) for env in pods),
                                       run(_kubelogin(bench, env) for env in pods))
    peers = STOCK, "kubelogin"
    yield at_most("failed runs", failures[0], 0, peers=dict(zip(peers, failures[1:])))
    yield at_most("exchanges", exchanges[0], 50, peers=dict(zip(peers, exchanges[1:])))
    for name, theirs in zip(peers, cpu[1:]):
        yield times_less("CPU", cpu[0], name, theirs, 10, "s")


def full_cache(bench: Bench) -> Iterator[Row]:
    """Cache hit among 10,000 entries"""
    with bench.entra() as entra:
        def hit_among(count: int) -> Job:
            job = _ours({**bench.new_user(), **pod_env(bench, entra), **ALWAYS_A_HIT})
            bench.run([job])
            [entry] = Path(str(job.env["HOME"])).glob(".cache/argocd-k8s-auth/tokens/*.json")
            for _ in range(count - 1):
                shutil.copy(entry, entry.with_stem(secrets.token_hex(len(entry.stem) // 2)))
            return job

        many, few = bench.compare(hit_among(10_000), hit_among(10),
                                  repetitions=10 * bench.repetitions)
    expect(len(entra.requests) == 2, "a run missed the cache")
    yield within("time", many.wall_ms, "among 10", few.wall_ms, 1.1)


def aws(bench: Bench) -> Iterator[Row]:
    """`aws` with static keys"""
    env = aws_env(bench)
    jobs = (Job([BINARY, "aws", "--cluster-name", "prod"], env),
            Job([bench.argocd(), "aws", "--cluster-name", "prod"], env),
            Job([bench.peer("aws"), "eks", "get-token", "--cluster-name", "prod"], env))
    bench.run(jobs)
    ours, stock, theirs = bench.compare(*jobs)
    _expect_tokens(bench, len(jobs) * bench.repetitions)
    yield times_less("time", ours.wall_ms, STOCK, stock.wall_ms)
    yield times_less("time", ours.wall_ms, "aws eks get-token", theirs.wall_ms, 200)
    yield at_most("peak RSS", ours.rss_mib, 5, "MiB",
                  {STOCK: stock.rss_mib, "aws eks get-token": theirs.rss_mib})


def azurecli(bench: Bench) -> Iterator[Row]:
    """Cached `azurecli` (`az` is a shell script, which flatters kubelogin)"""
    folder = bench.new_folder()
    env = azurecli_env(bench, folder)
    bench.run([_ours(env)])
    (folder / "runs").write_text("")
    bench.compare(_ours(env))
    children = len((folder / "runs").read_text())
    ours, theirs, true = bench.compare(_ours(env), _kubelogin(bench, env, "azurecli"),
                                       Job([TRUE], env))
    yield at_most("runs of `az`", children, 0)
    yield within("time", ours.wall_ms, TRUE, true.wall_ms, 3)
    yield times_less("time", ours.wall_ms, "kubelogin", theirs.wall_ms)
