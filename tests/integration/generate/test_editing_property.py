"""Kubeconfigs in random styles are edited, and real kubectl reads them before and after."""

import json
import random
import re

import pytest

from support import manifests

AWKWARD = ["a # b", "Zürich 東京 😀", "two\nlines\n", "- x", "no", "a: [b], {c}", "it's", ""]
NAMES = "abcd"


def random_user(rng):
    old_azure = {"name": "azure", "config": {"apiserver-id": "s", "client-id": "c"}}
    command, args = rng.choice([
        ("aws", ["--region", "eu-west-1", "eks", "get-token", "--cluster-name", "prod"]),
        ("aws-iam-authenticator", ["token", "-i", "prod"]),
        ("gke-gcloud-auth-plugin", rng.choice([[], None])),
        ("kubelogin", ["get-token", "--server-id", "s", "--login", "spn", "--client-id", "c"])])
    variables = [("AAD_LOGIN_METHOD", "spn"), ("ODD", rng.choice(AWKWARD))]
    env = [{"name": name, "value": value}
           for name, value in rng.sample(variables, rng.randrange(3))]
    fields = [("apiVersion", manifests.V1BETA1), ("command", command), ("args", args), ("env", env),
              ("installHint", rng.choice(AWKWARD))]
    rng.shuffle(fields)
    return rng.choice([{"exec": dict(fields)}] * 4
                      + [{"auth-provider": old_azure}, {"token": rng.choice(AWKWARD)}])


def random_config(rng):
    users = [random_user(rng)]
    while len(users) < len(NAMES):
        users.append(rng.choice(users) if rng.random() < 0.3 else random_user(rng))
    return {"apiVersion": "v1", "kind": "Config",
            "users": [{"name": name, "user": user} for name, user in zip(NAMES, users)],
            "clusters": [{"name": "a", "cluster": {"server": "https://a.test"}}],
            "contexts": [{"name": name, "context": {"cluster": "a", "user": name}}
                         for name in NAMES]}


class Writer:
    """Writes YAML in mixed styles, with numbered comments. A value that recurs becomes an alias."""

    def __init__(self, rng):
        self.rng, self.comments, self.anchors = rng, 0, {}

    def line_end(self, indent):
        self.comments += 1
        note = f"# note {self.comments} é"
        return self.rng.choice(["\n"] * 4 + ["\n\n", f"  {note}\n", f"\n{' ' * indent}{note}\n"])

    def scalar(self, value):
        styles = [json.dumps(value, ensure_ascii=False)]
        if isinstance(value, str) and "\n" not in value:
            styles += ["'" + value.replace("'", "''") + "'", f'!!binary "{manifests.b64(value)}"']
        if isinstance(value, str) and re.fullmatch(r"[-\w./]{3,}", value, re.ASCII):
            styles += [value] * 4 + [f"!!str {value}"]
        return self.rng.choice(styles)

    def flow(self, value, indent):
        if not isinstance(value, (dict, list)):
            return self.scalar(value)
        entries = [f"{key}: {self.flow(item, indent + 2)}" for key, item in value.items()] \
            if isinstance(value, dict) else [self.flow(item, indent + 2) for item in value]
        is_tall = self.rng.random() < 0.4
        text = ",".join((self.line_end(indent) + " " * (indent + 2) if is_tall else " ") + entry
                        for entry in entries) + ("," if entries and self.rng.random() < 0.2 else "")
        return f"{{{text}}}" if isinstance(value, dict) else f"[{text}]"

    def value(self, value, indent, after_dash=False):
        """What follows the colon or the dash of an entry at `indent`."""
        anchor = ""
        if isinstance(value, dict) and not after_dash:
            if name := self.anchors.get(id(value)):
                return self.rng.choice([f" *{name}", f" {{<<: *{name}}}",
                                        f"\n{' ' * indent}  <<: *{name}"]) + self.line_end(indent)
            anchor = " &" + self.anchors.setdefault(id(value), f"n{len(self.anchors)}")
        if value == "two\nlines\n":
            return f" |\n{' ' * indent}  two\n{' ' * indent}  lines\n"
        if not value or not isinstance(value, (dict, list)) or self.rng.random() < 0.15:
            return f"{anchor} {self.flow(value, indent)}{self.line_end(indent)}"
        if after_dash and self.rng.random() < 0.8:
            return " " + self.block(value, indent + 2).lstrip()
        step = self.rng.choice([0, 2] if isinstance(value, list) else [1, 2, 4])
        return anchor + self.line_end(indent) + self.block(value, indent + step)

    def block(self, value, indent):
        if isinstance(value, dict):
            return "".join(f"{' ' * indent}{key}:{self.value(item, indent)}"
                           for key, item in value.items())
        return "".join(f"{' ' * indent}-{self.value(item, indent, True)}" for item in value)


@pytest.mark.parametrize("seed", range(40))
def test_kubectl_reads_only_the_intended_change(plugin, peer, tmp_path, seed):
    """The intended change is the one that the same command makes to the file as plain JSON."""
    def view(path):
        return plugin.run(peer("kubectl"), "--kubeconfig", path, "config", "view", "--raw",
                          "-o", "json").succeeded().json

    rng = random.Random(seed)
    config = random_config(rng)
    name = rng.choice(NAMES)
    command, touched = rng.choice([
        (["convert-kubeconfig", "--all", "-l", "azd", "--kubeconfig"], NAMES),
        (["convert-kubeconfig", "--all", "-l", "azd", "--context", name, "--kubeconfig"], name),
        *((["generate", "kubeconfig", "gcp", "--name", each, "--server", "https://new.test",
            "--output-file"], each) for each in (name, "e"))])
    text = Writer(rng).block(config, 0).replace("\n", rng.choice(["\n", "\r\n"]))
    styled, plain = tmp_path / "styled", tmp_path / "plain"
    plain.write_bytes(json.dumps(config, ensure_ascii=False).encode())
    styled.write_bytes(text.encode())
    expected = view(styled)["users"]

    for path in (styled, plain):
        plugin(*command, path).succeeded().said(
            "Changed" if path.with_name(f"{path.name}.bak").exists() else "No user")
    edited, seen = styled.read_bytes().decode(), view(styled)
    assert seen == view(plain)
    assert [user for user in seen["users"] if user["name"] not in touched] == [
        user for user in expected if user["name"] not in touched]
    assert sorted(re.findall("# note .*é", edited)) == sorted(re.findall("# note .*é", text))
    if "convert-kubeconfig" in command:
        assert edited.endswith(text[text.rindex("\nclusters:"):])
        assert "aws-iam-authenticator" not in json.dumps(
            [user for user in seen["users"] if user["name"] in touched])
    else:
        assert seen["current-context"] == touched
