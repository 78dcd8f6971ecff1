"""`doctor` with few descriptors, little memory, no threads or a full disk."""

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

    def run(size, *wrapper, flags=()):
        path = manifests.write(clinic.folder / "fleet.json", manifests.listing(
            *(clinic.azure(name=f"cluster-{number}") for number in range(size))))
        return clinic.plugin(
            "doctor", "--connect", "--output", "json", "--timeout", "80s", *flags, path,
            wrapper=[*after_mounting(f"mount --bind {hosts} /etc/hosts"), *wrapper],
            env={"NO_PROXY": NAME})
    return run


def assert_all_pass(result, size):
    report = Report(result).document
    assert (report["causes"], report["summary"]["passed"]) == ([], size)


def assert_blames_no_cluster(result, code, *mentions):
    assert (result.code, result.stdout) == (code, "")
    for part in ("this process", "says nothing about the clusters", *mentions):
        assert part in result.stderr


@pytest.mark.static
@pytest.mark.parametrize("limit, flags", [(1024, []), (256, ["--jobs", "20"]), (128, ["-j", "10"])])
def test_500_clusters_get_a_true_report_within_small_limits(fleet, clinic, limit, flags):
    clinic.api.latency = 0.01  # so that the checks overlap
    result = fleet(500, "prlimit", f"--nofile={limit}", f"--as={min(limit, 256) * MIB}",
                   flags=flags)
    assert_all_pass(result, 500)
    assert len(clinic.entra.exchanges) == 1


@pytest.mark.static
def test_no_number_of_descriptors_blames_a_cluster(fleet):
    seen = set()
    for limit in range(4, 28):
        result = fleet(2, "prlimit", f"--nofile={limit}")
        seen.add(result.code)
        if result.code:
            assert_blames_no_cluster(result, 20, "ulimit -n", "`--jobs 1`")
    assert seen == {0, 20}


@pytest.mark.parametrize("fault, code", [("socket:error=EMFILE", 20), ("socket:error=ENOMEM", 22),
                                         ("clone,clone3:error=EAGAIN", 20)])
def test_a_shortage_is_named_as_our_own(fleet, strace, fault, code):
    result = fleet(4, *strace, "-f", "-o", "/dev/null", "-e", f"inject={fault}")
    assert_blames_no_cluster(result, code, "`--jobs 2`", "ulimit -n" if code == 20 else "ulimit -v")


def test_a_shortage_is_not_taken_for_a_missing_token_file(fleet, clinic, strace):
    result = fleet(8, *strace, "-f", "-o", "/dev/null", "-P", clinic.folder / "azure-token",
                   "-e", "inject=openat:error=EMFILE:when=1")
    assert_blames_no_cluster(result, 20, "`--jobs 4`")


@pytest.mark.parametrize("jobs", ["0", "-1", "many", "1.5"])
def test_jobs_must_be_a_positive_number(clinic, jobs):
    result = clinic.plugin("doctor", f"--jobs={jobs}", clinic.save(clinic.azure()))
    assert result.code == 22
    assert "--jobs" in result.stderr and "1 or more" in result.stderr


def test_a_cache_on_a_full_disk_is_a_warning(clinic):
    disk = clinic.folder / "disk"
    disk.mkdir()
    fill = after_mounting(f"mount -t tmpfs -o size=4k none {disk}\necho >{disk}/ballast")
    report = clinic.examine(clinic.azure(), "--cache-dir", disk, wrapper=fill)
    report.names("cache", 0, "cannot store a token", "no space left", disk)
    clinic.examine(clinic.azure(), "--cache-dir", disk).is_clean()
    assert list((disk / "argocd-k8s-auth").glob("doctor*")) == []
