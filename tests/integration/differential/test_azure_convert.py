"""`convert-kubeconfig`, where it means to differ from kubelogin's.

What the two do alike is tested in tests/integration/generate/test_convert.py.
"""

from dataclasses import dataclass, field
from typing import Callable

import pytest
import yaml

from integration.differential.table import KUBELOGIN, OURS, mark_of
from integration.generate.test_convert import IDS, kubeconfig, kubelogin_user, provider_user
from support import manifests

FAILS = "(exit 1)"
OLD = manifests.to_yaml(kubeconfig(one=provider_user()))
LOGIN = ("convert-kubeconfig", "-l", "spn")


def stanzas(texts):
    return [next(yaml.safe_load_all(text))["users"][0]["user"].get("exec") for text in texts]


def flag(name):
    def value(texts):
        args = stanzas(texts)[0]["args"]
        return args[args.index(name) + 1]
    return value


@dataclass(frozen=True)
class Conversion:
    """`observe` looks at the texts of the files afterwards. `listed` is as in table.Case."""

    name: str
    files: list[str]
    observe: Callable[[list[str]], object]
    kubelogin: object
    ours: object
    listed: str
    harmless: bool = False
    args: tuple[str, ...] = ()
    env: dict[str, str] = field(default_factory=dict)

    @property
    def can_stop(self):
        return self.kubelogin != self.ours and not self.harmless


CASES = [
    Conversion("an identity in the old env",
               [manifests.to_yaml(kubeconfig(
                   one=kubelogin_user(*IDS, env={"AZURE_CLIENT_ID": "c"})))],
               lambda texts: stanzas(texts)[0]["env"], None,
               [{"name": "AZURE_CLIENT_ID", "value": "c"}], listed="The old entry's `env`"),
    Conversion("one user in two files", [OLD, OLD], lambda texts: list(map(bool, stanzas(texts))),
               [False, True], [True, False], listed="One user in two files"),
    Conversion("a secret in a flag and in a variable", [OLD], flag("--client-secret"), "variable",
               "flag", args=("--client-secret", "flag"), env={"AZURE_CLIENT_SECRET": "variable"},
               listed="A secret in both a flag and a variable"),
    Conversion("a placeholder", [OLD], flag("--client-id"), "${var.id}", FAILS,
               args=("--client-id", "${var.id}"), listed="A placeholder to be written"),
    Conversion("no kubeconfig", [], len, 0, FAILS, listed="No kubeconfig"),
    Conversion("a comment", [f"# mine\n{OLD}"], lambda texts: "# mine" in texts[0], False, True,
               listed="The converted file", harmless=True),
    Conversion("no kubelogin on the PATH", [OLD], lambda texts: stanzas(texts)[0]["command"],
               "kubelogin", "argocd-k8s-auth", listed="No `kubelogin` on the `PATH`",
               harmless=True),
    Conversion("two documents", [f"{OLD}---\n{OLD}"],
               lambda texts: len(list(yaml.safe_load_all(texts[0]))), 1, 2,
               listed="Several YAML documents in a kubeconfig", harmless=True),
]


@pytest.mark.parametrize("side", [pytest.param(side, marks=mark_of(side))
                                  for side in (KUBELOGIN, OURS)])
@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_case(case, side, plugin, peer, tmp_path):
    paths = [tmp_path / f"config-{index}" for index in range(len(case.files))]
    for path, text in zip(paths, case.files):
        path.write_text(text)
    result = plugin.run(peer(side) if side == "kubelogin" else plugin.binary, *LOGIN, *case.args,
                        env={"KUBECONFIG": ":".join(map(str, paths)), **case.env})
    texts = [path.read_text() for path in paths]
    outcome = FAILS if result.code == 1 else case.observe(texts)
    assert outcome == getattr(case, side), result.stderr
    if outcome != FAILS:
        assert result.code == 0 and (texts != case.files or not texts)
