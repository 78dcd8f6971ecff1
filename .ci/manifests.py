"""Writes the manifests for Krew, Homebrew and Scoop, for those archives that a release has."""

import argparse
import hashlib
import json
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

PROGRAM = "argocd-k8s-auth"
SUMMARY = "Kubernetes credential plugin that explains a failed login"
LICENCE = "Apache-2.0"


@dataclass(frozen=True)
class Archive:
    stem: str
    url: str
    sha256: str


@dataclass(frozen=True)
class Release:
    folder: Path
    version: str
    address: str

    def archive(self, platform: str) -> Archive | None:
        stem = f"{PROGRAM}-{self.version}-{platform}"
        path = self.folder / (stem + (".zip" if platform.startswith("windows") else ".tar.gz"))
        if not path.exists():
            return None
        return Archive(stem, f"{self.address}/{path.name}",
                       hashlib.sha256(path.read_bytes()).hexdigest())

    @property
    def homepage(self) -> str:
        """The repository, where the files are a forge's release of it."""
        return re.split(r"(/-)?/releases/", self.address)[0]


def krew(release: Release) -> str:
    platforms = []
    for system, arch in (("linux", "amd64"), ("linux", "arm64"), ("windows", "amd64")):
        if archive := release.archive(f"{system}-{arch}"):
            documents = f"{archive.stem}/share/doc/{PROGRAM}/"
            files = ["*"] if system == "windows" else [
                f"{archive.stem}/bin/{PROGRAM}", documents + "LICENSE",
                documents + "THIRD-PARTY-NOTICES"]
            platforms.append({
                "selector": {"matchLabels": {"os": system, "arch": arch}},
                "uri": archive.url, "sha256": archive.sha256,
                "files": [{"from": name, "to": "."} for name in files],
                "bin": PROGRAM + (".exe" if system == "windows" else "")})
    # JSON is YAML too.
    return json.dumps({
        "apiVersion": "krew.googlecontainertools.github.com/v1alpha2", "kind": "Plugin",
        "metadata": {"name": "k8s-auth"},
        "spec": {"version": f"v{release.version}", "homepage": release.homepage,
                 "shortDescription": "Log in to clusters, and explain a failed login",
                 "description": "Gets a token for a cluster in Azure, AWS or Google Cloud, or "
                                "from an OpenID Connect provider or Vault.",
                 "caveats": f"Where a message or the manual says {PROGRAM}, type kubectl k8s-auth.",
                 "platforms": platforms}}, indent=2) + "\n"


def homebrew(release: Release, source: Archive) -> str:
    linux = "".join(f"""
    on_{processor} do
      url "{archive.url}"
      sha256 "{archive.sha256}"
    end""" for processor, arch in (("arm", "arm64"), ("intel", "amd64"))
                    if (archive := release.archive(f"linux-{arch}")))
    return f"""class ArgocdK8sAuth < Formula
  desc "{SUMMARY}"
  homepage "{release.homepage}"
  url "{source.url}"
  version "{release.version}"
  sha256 "{source.sha256}"
  license "{LICENCE}"

  on_macos do
    %w[cli11 cmake nlohmann-json pkgconf utf8cpp].each {{ |name| depends_on name => :build }}
    %w[curl fmt libyaml openssl@3 pugixml spdlog].each {{ |name| depends_on name }}
  end

  on_linux do{linux}
  end

  def install
    if OS.mac?
      system "cmake", "-S", ".", "-B", "build", "-DCMAKE_UNITY_BUILD=ON", "-DK8S_AUTH_WERROR=OFF",
             *std_cmake_args
      system "cmake", "--build", "build"
      system "cmake", "--install", "build"
    else
      prefix.install "bin", "share"
      bin.install_symlink "{PROGRAM}" => "kubectl-k8s_auth"
    end
  end

  test do
    assert_match version.to_s, shell_output("#{{bin}}/{PROGRAM} version")
  end
end
"""


def scoop(release: Release, archive: Archive) -> str:
    # The folder goes on the PATH, as a shim would be one more process in each of kubectl's runs.
    return json.dumps({
        "version": release.version, "description": SUMMARY, "homepage": release.homepage,
        "license": LICENCE,
        "architecture": {"64bit": {"url": archive.url, "hash": archive.sha256}},
        "env_add_path": ".",
        "post_install": f'Copy-Item -LiteralPath "$dir\\{PROGRAM}.exe" '
                        '"$dir\\kubectl-k8s_auth.exe"'}, indent=4) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("version")
    parser.add_argument("address", help="where its files will be; empty for where they are")
    options = parser.parse_args()
    address = options.address.rstrip("/") or options.folder.resolve().as_uri()
    if not re.fullmatch(r"(https?|file)://[^?#]+", address):
        sys.exit(f"error: {address} is not an https, http or file address of a folder")
    # Nothing is left that Ruby or PowerShell would read as more than text.
    release = Release(options.folder, options.version, quote(address, safe="/:%@+=,"))

    (release.folder / "k8s-auth.yaml").write_text(krew(release))
    if source := release.archive("source"):
        (release.folder / f"{PROGRAM}.rb").write_text(homebrew(release, source))
    if windows := release.archive("windows-amd64"):
        (release.folder / f"{PROGRAM}.json").write_text(scoop(release, windows))


if __name__ == "__main__":
    main()
