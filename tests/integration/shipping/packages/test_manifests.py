"""The zip, and the manifests through which Krew, Homebrew and Scoop install a release."""

import hashlib
import json
import shutil
import sys
import zipfile

import pytest
import yaml

from integration.shipping.packages.test_packages import HOST, PROGRAM, RELEASE, VERSION
from support import manifests
from support.programs import REPOSITORY

ZIP = RELEASE / f"{PROGRAM}-{VERSION}-windows-amd64.zip"

# Homebrew is in neither Debian nor conda-forge. This runs a formula's declarations, and no more.
BREW = """
require "json"
class Formula
  def self.test = nil
  def self.method_missing(name, *words) = block_given? ? yield : puts([name, *words].to_json)
end
load ARGV[0]
"""


def file_at(url, sha256):
    file = RELEASE / url.rpartition("/")[2]
    assert hashlib.sha256(file.read_bytes()).hexdigest() == sha256
    return file


@pytest.fixture
def krew(plugin, peer):
    """Installs for a platform with the real Krew, and returns the folder for the PATH."""
    def install(system, arch):
        platforms = yaml.safe_load((RELEASE / "k8s-auth.yaml").read_text())["spec"]["platforms"]
        (chosen,) = [each for each in platforms
                     if each["selector"]["matchLabels"] == {"os": system, "arch": arch}]
        plugin.run(peer("kubectl-krew"), "install", "--manifest", RELEASE / "k8s-auth.yaml",
                   "--archive", file_at(chosen["uri"], chosen["sha256"]),
                   env={"KREW_OS": system, "KREW_ARCH": arch, "KREW_NO_UPGRADE_CHECK": 1}
                   ).succeeded()
        return plugin.home / ".krew/bin"
    return install


def test_after_krew_kubectl_runs_it_and_a_kubeconfig_names_it(krew, plugin, peer, entra, workload):
    env = {**workload.env, "PATH": krew("linux", HOST)}

    def kubectl(*words):
        return plugin.run(peer("kubectl"), "k8s-auth", *words, env=env).succeeded()

    assert kubectl("azure").token == entra.exchanges[0].token
    assert "Usage: kubectl k8s-auth COMMAND" in kubectl("--help").stdout
    # Krew's own folder for it has the version in its name, and goes at the next upgrade.
    written = kubectl("generate", "kubeconfig", "aws", "--cluster-name", "prod", "--name", "prod",
                      "--server", manifests.SERVER).stdout
    assert yaml.safe_load(written)["users"][0]["user"]["exec"]["command"] == "kubectl-k8s_auth"


@pytest.mark.parametrize("system, arch, name, start", [
    ("linux", "arm64", "kubectl-k8s_auth", b"\x7fELF"),
    ("windows", "amd64", "kubectl-k8s_auth.exe", b"MZ")])
def test_krew_installs_for_other_platforms(system, arch, name, start, krew):
    assert (krew(system, arch) / name).read_bytes().startswith(start)


def test_the_formula_is_ruby_and_names_the_releases_files(plugin, peer):
    lines = plugin.run(peer("ruby"), "-w", "-e", BREW, RELEASE / f"{PROGRAM}.rb").succeeded().stdout
    declared = [json.loads(line) for line in lines.splitlines()]
    urls, sums = ([each[1] for each in declared if each[0] == name] for name in ("url", "sha256"))
    assert [file_at(*pair).name for pair in zip(urls, sums, strict=True)] == [
        f"{PROGRAM}-{VERSION}-{part}.tar.gz" for part in ("source", "linux-arm64", "linux-amd64")]


def test_scoops_steps_leave_both_names_in_the_folder(plugin, peer):
    manifest = json.loads((RELEASE / f"{PROGRAM}.json").read_text())
    archive = manifest["architecture"]["64bit"]
    plugin.run(peer("pwsh"), "-NoProfile", "-CommandWithArgs",
               f"$dir = $args[1]; Expand-Archive $args[0] $dir; {manifest['post_install']}",
               file_at(archive["url"], archive["hash"]), plugin.home / "app").succeeded()
    assert (manifest["version"], manifest["env_add_path"]) == (VERSION, ".")
    assert {path.name: path.read_bytes() for path in (plugin.home / "app").glob("*.exe")} == \
        dict.fromkeys([f"{PROGRAM}.exe", "kubectl-k8s_auth.exe"],
                      (REPOSITORY / f"build/windows/{PROGRAM}.exe").read_bytes())


def test_the_zip_has_its_licences_and_an_sbom():
    with zipfile.ZipFile(ZIP) as archive:
        binary = archive.read(f"{PROGRAM}.exe")
        assert b"==== mingw-w64 " in archive.read("THIRD-PARTY-NOTICES") and archive.read("LICENSE")
    bill = json.loads(ZIP.with_suffix(".cdx.json").read_text())
    assert bill["metadata"]["component"]["hashes"][0]["content"] == \
        hashlib.sha256(binary).hexdigest()
    assert {each["name"] for each in bill["components"]} >= {"curl", "mingw-w64", "openssl"}


def test_the_download_address_is_a_parameter_and_stays_text(plugin, tmp_path):
    shutil.copy(ZIP, tmp_path)
    script = (sys.executable, REPOSITORY / ".ci/manifests.py", tmp_path, VERSION)
    plugin.run(*script, 'https://example.test/a "$b"/releases/v1/').succeeded()
    manifest = json.loads((tmp_path / f"{PROGRAM}.json").read_text())
    assert manifest["homepage"] == "https://example.test/a%20%22%24b%22"
    assert manifest["architecture"]["64bit"]["url"] == \
        f"{manifest['homepage']}/releases/v1/{ZIP.name}"
    assert "is not an https" in plugin.run(*script, "example.test").stderr
