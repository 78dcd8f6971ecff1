"""Where the binary under test and the real peers are."""

from __future__ import annotations

import os
import shutil
import struct
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("K8S_AUTH_BINARY") or REPOSITORY / "build/argocd-k8s-auth").resolve()
PEERS = Path(os.environ.get("K8S_AUTH_PEERS") or Path.home() / ".cache/argocd-k8s-auth-dev/peers")

IS_FOR_WINDOWS = BINARY.suffix == ".exe"
ARGOCD_RELEASES = ("3.4", "2.12")

_PT_INTERP = 3


def find_peer(name: str) -> Path | None:
    search = os.pathsep.join([str(PEERS / "bin"), str(PEERS / "powershell/bin"),
                              str(PEERS / "windows"), os.environ.get("PATH", os.defpath)])
    found = shutil.which(name, path=search)
    return Path(found) if found else None


def find_argocd(release: str) -> Path | None:
    """Each release has a prefix of its own, since all call their one binary `argocd`."""
    binary = PEERS / f"argocd-{release}/bin/argocd"
    return binary if binary.exists() else None


def is_static(program: Path) -> bool:
    """Whether this 64-bit little-endian ELF file names no dynamic loader."""
    with program.open("rb") as file:
        start = file.read(4096)
    offset, size, count = struct.unpack_from("<Q14xHH", start, 32)
    kinds = (struct.unpack_from("<I", start, offset + index * size)[0] for index in range(count))
    return _PT_INTERP not in kinds
