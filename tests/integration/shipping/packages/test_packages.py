"""Each file of a release, installed as a user would, logs in from outside the checkout."""

import hashlib
import json
import os
import platform
import re
import shutil
from pathlib import Path

import pytest

from integration.shipping.binaries import assert_hardened_and_small
from support.programs import REPOSITORY

PROGRAM = "argocd-k8s-auth"
RELEASE = Path(os.environ["K8S_AUTH_RELEASE"]).resolve()
VERSION = re.search(r"auth VERSION (\S+)", (REPOSITORY / "CMakeLists.txt").read_text())[1]
MACHINES = {"amd64": "x86_64", "arm64": "aarch64"}
HOST = next(arch for arch, machine in MACHINES.items() if machine == platform.machine())
INSTALLED = [f"share/bash-completion/completions/{PROGRAM}",
             f"share/fish/vendor_completions.d/{PROGRAM}.fish",
             f"share/doc/{PROGRAM}/docs/install.md"]

each_architecture = pytest.mark.parametrize("arch", MACHINES)


def bare_binary(arch):
    return RELEASE / f"{PROGRAM}-{VERSION}-linux-{arch}"


@pytest.fixture
def assert_installed(plugin, peer, entra, workload):
    """Checks an installation's files, and logs in with its binary."""
    def check(prefix, arch, *more_files):
        for name in (*INSTALLED, *more_files):
            assert (prefix / name).stat().st_size > 0
        emulator = [] if arch == HOST else [peer(f"qemu-{MACHINES[arch]}-static")]
        result = plugin.run(prefix / "bin" / PROGRAM, "azure", env=workload.env, wrapper=emulator)
        assert result.token == entra.exchanges[0].token
    return check


def test_a_fresh_clone_builds_and_installs(plugin, tmp_path, assert_installed):
    # Always in one place, so that ccache knows the files.
    clone, prefix = REPOSITORY / "build/fresh-clone", tmp_path / "prefix"
    shutil.rmtree(clone, ignore_errors=True)
    ccache = {name: value for name, value in os.environ.items()
              if name.startswith(("CCACHE_", "CMAKE_CXX_COMPILER_LAUNCHER"))}
    for command in (
        ["git", "-c", "safe.directory=*", "clone", REPOSITORY, clone],
        # Unoptimised and in unity files, only to save minutes.
        ["cmake", "-S", clone, "-B", clone / "build", "-DCMAKE_BUILD_TYPE=None",
         "-DCMAKE_UNITY_BUILD=ON"],
        ["cmake", "--build", clone / "build", "--parallel", os.cpu_count()],
        ["cmake", "--install", clone / "build", "--prefix", prefix],
    ):
        plugin.run(*command, env=ccache, timeout=1800).succeeded()
    shutil.rmtree(clone)
    assert_installed(prefix, HOST, f"share/man/man1/{PROGRAM}.1")


@each_architecture
def test_the_binary_is_hardened(arch):
    assert_hardened_and_small(bare_binary(arch))


@each_architecture
def test_the_tarball(arch, plugin, assert_installed):
    plugin.run("tar", "-xzf", f"{bare_binary(arch)}.tar.gz").succeeded()
    assert_installed(plugin.home / bare_binary(arch).name, arch, f"share/man/man1/{PROGRAM}.1",
                     f"share/zsh/site-functions/_{PROGRAM}", f"share/doc/{PROGRAM}/LICENSE",
                     f"share/doc/{PROGRAM}/THIRD-PARTY-NOTICES")


@each_architecture
def test_the_deb_installs_and_is_removed(arch, plugin, tmp_path, assert_installed):
    root = tmp_path / "root"
    (root / "var/lib/dpkg").mkdir(parents=True)

    def dpkg(*arguments):
        plugin.run("dpkg", f"--root={root}", f"--log={root}/log", "--force-architecture",
                   "--force-bad-path", *arguments).succeeded()

    dpkg("--install", RELEASE / f"{PROGRAM}_{VERSION}_{arch}.deb")
    assert_installed(root / "usr", arch, f"share/man/man1/{PROGRAM}.1.gz",
                     f"share/zsh/vendor-completions/_{PROGRAM}", f"share/doc/{PROGRAM}/copyright")
    dpkg("--purge", f"{PROGRAM}:{arch}")
    assert not (root / "usr").exists()


@pytest.fixture
def unpack_image(plugin, peer, tmp_path):
    """Returns the root folder and the process that a container runtime would be given."""
    def unpack(arch):
        image, bundle = f"{tmp_path}/image:picked", tmp_path / "bundle"
        plugin.run(peer("skopeo"), "--insecure-policy", "--override-arch", arch, "copy",
                   f"oci-archive:{RELEASE}/{PROGRAM}-{VERSION}-oci.tar", f"oci:{image}").succeeded()
        plugin.run(peer("umoci"), "unpack", "--rootless", "--image", image, bundle).succeeded()
        config = plugin.run(peer("skopeo"), "inspect", "--config", f"oci:{image}").json
        assert config["architecture"] == arch
        return bundle / "rootfs", config["config"]
    return unpack


@each_architecture
def test_the_image_holds_only_the_binary_and_public_roots(arch, unpack_image):
    root, config = unpack_image(arch)
    files = {str(path.relative_to(root)): path.read_bytes()
             for path in root.rglob("*") if not path.is_dir()}
    roots = files.pop("etc/ssl/certs/ca-certificates.crt")
    assert roots.count(b"\n-----BEGIN CERTIFICATE-----\n") > 100
    assert files == {config["Entrypoint"][0][1:]: bare_binary(arch).read_bytes()}
    assert config["User"] == "999:999"


def test_the_image_logs_in_and_installs_itself(unpack_image, plugin, entra, workload, ca):
    root, config = unpack_image(HOST)
    (root / "plugin").mkdir()
    shutil.copy(workload.token_file, root / "token")
    ca.write(root / "ca.pem")

    def run(*arguments):
        return plugin.run("unshare", "--map-user=999", "--map-group=999", f"--root={root}",
                          *config["Entrypoint"], *arguments,
                          env={**workload.env, "AZURE_FEDERATED_TOKEN_FILE": "/token",
                               "SSL_CERT_FILE": None})

    assert run("azure", "--ca-file", "/ca.pem").token == entra.exchanges[0].token
    run("install", "/plugin").succeeded()
    assert (root / "plugin" / PROGRAM).read_bytes() == bare_binary(HOST).read_bytes()


@each_architecture
def test_the_sbom_describes_the_binary(arch):
    binary = bare_binary(arch).read_bytes()
    bill = json.loads(Path(f"{bare_binary(arch)}.cdx.json").read_text())
    assert bill["metadata"]["component"]["hashes"][0]["content"] == \
        hashlib.sha256(binary).hexdigest()
    libraries = {each["name"]: each for each in bill["components"]}
    assert set(libraries) >= {"cli11", "curl", "fmtlib", "gcc", "glibc", "libyaml",
                              "nlohmann-json3", "openssl", "pugixml", "spdlog", "utfcpp"}
    assert libraries["openssl"]["licenses"] == [{"expression": "Apache-2.0"}]
    assert f"OpenSSL {libraries['openssl']['version'].split('-')[0]} ".encode() in binary


def test_the_checksums_cover_every_file(plugin):
    checked = plugin.run("sha256sum", "--check", "SHA256SUMS", cwd=RELEASE).succeeded().stdout
    assert set(checked.splitlines()) == {f"{name}: OK" for name in os.listdir(RELEASE)
                                         if name != "SHA256SUMS"}
