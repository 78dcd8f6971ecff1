"""Writes what a static build links in, as sbom.cdx.json (CycloneDX) and THIRD-PARTY-NOTICES."""

import argparse
import hashlib
import json
import platform
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

PROGRAM = "argocd-k8s-auth"
NOT_LINKED = {"googletest", "ca-certificates"}

# By source package. The notices hold each package's full terms.
LICENCES = {
    "cli11": "BSD-3-Clause",
    "curl": "curl",
    "fmtlib": "MIT",
    "gcc": "GPL-3.0-or-later WITH GCC-exception-3.1",
    "glibc": "LGPL-2.1-or-later",
    "jitterentropy-library": "BSD-3-Clause OR GPL-2.0-only",
    "libyaml": "MIT",
    "libzstd": "BSD-3-Clause OR GPL-2.0-only",
    "mingw-w64": "ZPL-2.1 AND MIT AND BSD-3-Clause",
    "nlohmann-json3": "MIT",
    "openssl": "Apache-2.0",
    "pugixml": "MIT",
    "spdlog": "MIT",
    "utfcpp": "BSL-1.0",
    "zlib": "Zlib",
}

# Debian's copyright files refer to these texts and do not repeat them.
COMMON_LICENCES = [Path("/usr/share/common-licenses", name)
                   for name in ("Apache-2.0", "GPL-3", "LGPL-2.1")]


@dataclass(frozen=True)
class Library:
    name: str
    source_package: str
    version: str
    copyright: Path


def output_of(*command: str) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def sysroot_libraries(sysroot: Path) -> list[Library]:
    rows = (line.split("\t") for line in (sysroot / "packages.tsv").read_text().splitlines())
    return [Library(source, source, version, sysroot / "usr/share/doc" / package / "copyright")
            for package, source, version in rows if source not in NOT_LINKED]


def of_compiler(tree: Path, name: str, archive_name: str) -> Library:
    """A library that comes with the compiler."""
    commands = json.loads((tree / "compile_commands.json").read_text())
    compiler = commands[0]["command"].split()[0]
    archive = Path(output_of(compiler, f"-print-file-name={archive_name}")).resolve()
    owner = output_of("dpkg-query", "--search", str(archive)).split(": ")[0]
    package, source, version = output_of("dpkg-query", "--show", "--showformat",
                                         "${Package} ${source:Package} ${Version}", owner).split()
    return Library(name, source, version, Path("/usr/share/doc", package, "copyright"))


def component(library: Library) -> dict[str, object]:
    if library.name not in LICENCES:
        sys.exit(f"error: {library.name} is linked in; add its licence to {__file__}")
    vendor = platform.freedesktop_os_release()["ID"]
    url = f"pkg:deb/{vendor}/{library.source_package}@{quote(library.version)}?arch=source"
    return {"type": "library", "bom-ref": library.name, "name": library.name,
            "version": library.version, "purl": url,
            "licenses": [{"expression": LICENCES[library.name]}]}


def bill_of_materials(binary: Path, version: str, libraries: list[Library]) -> dict[str, object]:
    digest = hashlib.sha256(binary.read_bytes()).hexdigest()
    return {
        "bomFormat": "CycloneDX", "specVersion": "1.5", "version": 1,
        "metadata": {"component": {
            "type": "application", "bom-ref": PROGRAM, "name": PROGRAM, "version": version,
            "hashes": [{"alg": "SHA-256", "content": digest}],
            "licenses": [{"expression": "Apache-2.0"}]}},
        "components": [component(library) for library in libraries],
        "dependencies": [{"ref": PROGRAM, "dependsOn": [library.name for library in libraries]}],
    }


def notices(libraries: list[Library]) -> str:
    sections = [(f"{each.name} {each.version}", each.copyright) for each in libraries]
    sections += [(str(path), path) for path in COMMON_LICENCES]
    return f"{PROGRAM} is linked with the libraries below.\n" + "".join(
        f"\n==== {title} ====\n\n{path.read_text('utf-8')}" for title, path in sections)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path, help="a static binary, in the folder of its build")
    parser.add_argument("version")
    parser.add_argument("output", type=Path, help="the folder to write to")
    options = parser.parse_args()

    tree = options.binary.parent
    libraries = [*sysroot_libraries(tree / "sysroot"), of_compiler(tree, "gcc", "libstdc++.a")]
    if options.binary.suffix == ".exe":
        libraries.append(of_compiler(tree, "mingw-w64", "libmingw32.a"))
    libraries.sort(key=lambda library: library.name)
    bill = bill_of_materials(options.binary, options.version, libraries)
    (options.output / "sbom.cdx.json").write_text(json.dumps(bill, indent=2) + "\n")
    (options.output / "THIRD-PARTY-NOTICES").write_text(notices(libraries), "utf-8")


if __name__ == "__main__":
    main()
