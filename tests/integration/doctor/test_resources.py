"""`doctor` with few descriptors, little memory, no threads or a full disk."""

import re

import pytest

from integration.doctor.clinic import Report
from support import manifests

MIB = 2**20
NAME = "api.example.test"


def after_mounting(script):
    """A wrapper whose mounts only the program sees."""
    return ["unshare", "--mount", "sh", "-ec", f'{script}\nexec "$@"', "sh"]


@pytest.fixture
def fleet(clinic):
    """Runs `doctor --connect` on healthy clusters, whose name takes a resolver's thread."""
    clinic.api = clinic.stage.serve(type(clinic.api)(clinic.ca.leaf(NAME)))
    clinic.api.url = f"https://{NAME}:{clinic.api.port}"
    hosts = clinic.file("hosts", f"127.0.0.1 {NAME}\n")

    def run(size, *wrapper, mounts=""):
        path = manifests.write(clinic.folder / "fleet.json", manifests.listing(
            *(clinic.azure(name=f"cluster-{number}") for number in range(size))))
        return clinic.plugin(
            "doctor", "--connect", "--output", "json", "--timeout", "80s", "-v", path,
            wrapper=[*after_mounting(f"mount --bind {hosts} /etc/hosts\n{mounts}"), *wrapper],
            env={"NO_PROXY": NAME})
    return run


def assert_all_pass(result, size):
    report = Report(result).document
    assert (report["causes"], report["summary"]["passed"]) == ([], size)


def rounds(result):
    return [int(count) for count in re.findall(r"checking (\d+) clusters at a time", result.stderr)]


@pytest.mark.static
@pytest.mark.parametrize("limit", [256, 128])
def test_500_clusters_get_a_true_report_within_small_limits(fleet, clinic, limit):
    clinic.api.latency = 0.01  # so that the checks overlap
    result = fleet(500, "prlimit", f"--nofile={limit}", f"--as={limit * MIB}")
    assert_all_pass(result, 500)
    assert len(rounds(result)) == len(clinic.entra.exchanges) == 1


@pytest.mark.static
def test_no_number_of_descriptors_blames_a_cluster(fleet):
    seen = set()
    for limit in range(4, 18):
        report = Report(fleet(2, "prlimit", f"--nofile={limit}"))
        seen.add(report.code)
        if report.code:
            report.names(report.findings[-1]["step"], 20, "this process", "ulimit -n")
            assert "says nothing of this cluster" in report.cluster["unchecked"]
    assert seen == {0, 20}


@pytest.mark.parametrize("fault", ["socket:error=EMFILE", "socket:error=ENOMEM",
                                   "clone,clone3:error=EAGAIN"])
def test_a_lasting_shortage_is_named_as_our_own(fleet, strace, fault):
    result = fleet(3, *strace, "-f", "-o", "/dev/null", "-e", f"inject={fault}")
    report = Report(result).document
    assert report["summary"]["passed"] == 0
    assert all(cause["finding"]["message"].startswith("this process") for cause in report["causes"])


def test_a_cluster_that_met_a_passing_shortage_is_checked_again(fleet, clinic, strace):
    # strace counts for each thread, so each fails to open the token file once.
    result = fleet(8, *strace, "-f", "-o", "/dev/null", "-P", clinic.folder / "azure-token",
                   "-e", "inject=openat:error=EMFILE:when=1")
    assert_all_pass(result, 8)
    assert rounds(result)[:2] == [8, 4]


@pytest.mark.parametrize("files", [
    {"memory.max": 56 * MIB, "memory.stat": f"file {99 * MIB}\nanon {40 * MIB}"},
    {"memory/memory.limit_in_bytes": 56 * MIB, "memory/memory.stat": f"total_rss {40 * MIB}"},
], ids=["v2", "v1"])
def test_the_room_left_in_a_cgroup_bounds_the_checks(fleet, clinic, files):
    for name, text in files.items():
        clinic.file(f"cgroup/{name}", f"{text}\n")
    result = fleet(6, mounts=f"mount --bind {clinic.folder}/cgroup /sys/fs/cgroup")
    assert_all_pass(result, 6)
    assert rounds(result) == [3]


def test_a_cache_on_a_full_disk_is_a_warning(clinic):
    disk = clinic.folder / "disk"
    disk.mkdir()
    fill = after_mounting(f"mount -t tmpfs -o size=4k none {disk}\necho >{disk}/ballast")
    report = clinic.examine(clinic.azure(), "--cache-dir", disk, wrapper=fill)
    report.names("cache", 0, "cannot store a token", "no space left", disk)
    clinic.examine(clinic.azure(), "--cache-dir", disk).is_clean()
    assert list((disk / "argocd-k8s-auth").glob("doctor*")) == []
