"""Writes an OCI archive with one image for each architecture. It needs no container engine."""

import argparse
import gzip
import hashlib
import io
import json
import os
import tarfile
import time
from pathlib import Path, PurePosixPath
from typing import Any

MEDIA_TYPE = "application/vnd.oci.image."
Descriptor = dict[str, Any]


def digest(content: bytes) -> str:
    return "sha256:" + hashlib.sha256(content).hexdigest()


def archive(files: dict[str, bytes], modified: int) -> bytes:
    """A tar file that depends on its arguments alone. What is in a `bin` folder is executable."""
    folders = {str(folder) for name in files for folder in PurePosixPath(name).parents} - {"."}
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as tar:
        for name in sorted([*folders, *files]):
            entry, content = tarfile.TarInfo(name), files.get(name, b"")
            entry.type = tarfile.DIRTYPE if name in folders else tarfile.REGTYPE
            entry.mode = 0o755 if name in folders or "/bin/" in name else 0o644
            entry.size, entry.mtime = len(content), modified
            tar.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()


class Layout:
    def __init__(self, version: str, created: int) -> None:
        self.version, self.created = version, created
        self.files = {"oci-layout": b'{"imageLayoutVersion":"1.0.0"}'}

    def add_blob(self, kind: str, content: bytes) -> Descriptor:
        name = digest(content)
        self.files["blobs/" + name.replace(":", "/")] = content
        return {"mediaType": MEDIA_TYPE + kind, "digest": name, "size": len(content)}

    def add_document(self, kind: str, **fields: object) -> Descriptor:
        document = {"schemaVersion": 2, "mediaType": MEDIA_TYPE + kind, **fields}
        return self.add_blob(kind, json.dumps(document).encode())

    def add_image(self, root: Path) -> Descriptor:
        layer = archive({str(path.relative_to(root)): path.read_bytes()
                         for path in root.rglob("*") if path.is_file()}, self.created)
        platform = {"os": "linux", "architecture": root.name}
        config = {
            **platform,
            "created": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(self.created)),
            "config": {
                "User": "999:999",  # Argo CD's own; `runAsNonRoot` needs a number
                "Env": ["PATH=/usr/local/bin"],
                "Entrypoint": ["/usr/local/bin/argocd-k8s-auth"],
                "Labels": {"org.opencontainers.image.title": "argocd-k8s-auth",
                           "org.opencontainers.image.version": self.version,
                           "org.opencontainers.image.licenses": "Apache-2.0"},
            },
            "rootfs": {"type": "layers", "diff_ids": [digest(layer)]},
        }
        manifest = self.add_document(
            "manifest.v1+json", config=self.add_blob("config.v1+json", json.dumps(config).encode()),
            layers=[self.add_blob("layer.v1.tar+gzip", gzip.compress(layer, mtime=0))])
        return {**manifest, "platform": platform}

    def finish(self, images: list[Descriptor]) -> bytes:
        tagged = {**self.add_document("index.v1+json", manifests=images),
                  "annotations": {"org.opencontainers.image.ref.name": self.version}}
        self.files["index.json"] = json.dumps({"schemaVersion": 2, "manifests": [tagged]}).encode()
        return archive(self.files, self.created)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("version")
    parser.add_argument("output", type=Path)
    parser.add_argument("roots", type=Path, nargs="+",
                        help="each image's files, in a folder named after its architecture")
    options = parser.parse_args()

    layout = Layout(options.version, int(os.environ.get("SOURCE_DATE_EPOCH", time.time())))
    options.output.write_bytes(layout.finish([layout.add_image(root) for root in options.roots]))


if __name__ == "__main__":
    main()
