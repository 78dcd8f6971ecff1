"""Builders for Argo CD cluster Secrets and kubeconfigs. Each returns plain data to change."""

from __future__ import annotations

import base64
import json
from pathlib import Path
from typing import Any, Mapping, Sequence

import yaml

Manifest = dict[str, Any]

V1 = "client.authentication.k8s.io/v1"
V1BETA1 = "client.authentication.k8s.io/v1beta1"
SERVER = "https://cluster.example.test"


def b64(data: str | bytes) -> str:
    return base64.b64encode(data.encode() if isinstance(data, str) else data).decode()


def exec_info(version: str = V1BETA1, interactive: bool = False) -> dict[str, str]:
    """The variable that a client sets when it runs a plugin."""
    return {"KUBERNETES_EXEC_INFO": json.dumps(
        {"kind": "ExecCredential", "apiVersion": version, "spec": {"interactive": interactive}})}


def exec_config(env: Mapping[str, object], args: Sequence[object] = ("azure",),
                **fields: Any) -> Manifest:
    """A Secret's `config`. `fields` go beside `execProviderConfig`."""
    return {"execProviderConfig": {
        "apiVersion": V1BETA1,
        "command": "argocd-k8s-auth",
        "args": [str(arg) for arg in args],
        "env": {name: str(value) for name, value in env.items()},
    }, **fields}


def cluster_secret(config: Manifest | str, name: str = "prod", server: str = SERVER, *,
                   encoded: bool = False) -> Manifest:
    """A Secret with `stringData`, or with base64 `data` if `encoded`."""
    values = {"name": name, "server": server,
              "config": config if isinstance(config, str) else json.dumps(config, indent=2)}
    content = ({"data": {key: b64(value) for key, value in values.items()}} if encoded
               else {"stringData": values})
    return {"apiVersion": "v1", "kind": "Secret", "type": "Opaque",
            "metadata": {"name": name, "namespace": "argocd",
                         "labels": {"argocd.argoproj.io/secret-type": "cluster"}}, **content}


def listing(*items: Manifest) -> Manifest:
    """What `kubectl get` prints."""
    return {"apiVersion": "v1", "kind": "List", "items": list(items),
            "metadata": {"resourceVersion": ""}}


def exec_user(env: Mapping[str, object], args: Sequence[object] = ("azure",),
              **fields: Any) -> Manifest:
    """A kubeconfig's `user`. `fields` go inside `exec`."""
    return {"exec": {
        "apiVersion": V1,
        "command": "argocd-k8s-auth",
        "args": [str(arg) for arg in args],
        "env": [{"name": name, "value": str(value)} for name, value in env.items()],
        "interactiveMode": "Never",
        **fields,
    }}


def kubeconfig(user: Manifest, name: str = "prod", server: str = SERVER,
               ca_pem: bytes | None = None) -> Manifest:
    """One cluster, user and context, all called `name`."""
    trust = {"certificate-authority-data": b64(ca_pem)} if ca_pem else {}
    return {"apiVersion": "v1", "kind": "Config", "current-context": name,
            "clusters": [{"name": name, "cluster": {"server": server, **trust}}],
            "users": [{"name": name, "user": user}],
            "contexts": [{"name": name, "context": {"cluster": name, "user": name}}]}


class _Dumper(yaml.SafeDumper):  # type: ignore[misc]
    """Writes text of several lines as a block, as people do."""


_Dumper.add_representer(str, lambda dumper, text: dumper.represent_scalar(
    "tag:yaml.org,2002:str", text, "|" if "\n" in text else None))


def to_yaml(*documents: Manifest) -> str:
    return str(yaml.dump_all(documents, Dumper=_Dumper, sort_keys=False, allow_unicode=True))


def write(path: Path, *documents: Manifest) -> Path:
    """Writes JSON if the name ends in .json, and YAML otherwise."""
    if path.suffix == ".json":
        path.write_text("".join(json.dumps(each, indent=2) + "\n" for each in documents))
    else:
        path.write_text(to_yaml(*documents), encoding="utf-8")
    return path
