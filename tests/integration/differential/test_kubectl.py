"""Kubeconfigs, against kubectl: the real API server must take both for the same user."""

import json

import pytest
import yaml

from standins import pki
from standins.server import Reply, StandIn
from support import manifests

ALICE, BOB = (f"system:serviceaccount:kubectl:{name}" for name in ("alice", "bob"))
REFUSED = None
KEY_TWICE = {"client-key": "dave.pem", "client-key-data": "AAAA"}
ACTING = {"as": "carol", "as-uid": "7", "as-groups": ["dev ops", "qa"],
          "as-user-extra": {"example.test/why": ["a", "b"]}}


class Desk:
    def __init__(self, cluster, plugin, kubectl, folder):
        self.cluster, self.plugin, self.kubectl = cluster, plugin, kubectl
        self.path = folder / "config"
        self.alice, self.bob = (cluster.service_account_token("kubectl", name)
                                for name in ("alice", "bob"))
        (folder / "bob").write_text(self.bob + "\n")
        (folder / "empty").write_text("\n")
        cluster.ca.leaf("dave").write_with_key(folder / "dave.pem")

    def user(self, **fields):
        """Alice's kubeconfig, with more fields."""
        return self.cluster.kubeconfig({"token": self.alice, **fields})

    def admin(self, fields):
        return self.cluster.kubeconfig({"token": self.cluster.admin_token, **fields})

    def server(self, **fields):
        config = self.user()
        config["clusters"][0]["cluster"].update(fields)
        return config

    def both(self, layout, encode=manifests.to_yaml):
        return layout.format(alice=encode(self.user()), bob=encode(self.user(token=self.bob)))

    def save(self, config):
        self.path.write_text(config if isinstance(config, str) else manifests.to_yaml(config))
        return self.path

    def kubectl_user(self):
        result = self.plugin.run(self.kubectl, "--kubeconfig", self.path, "auth", "whoami",
                                 "-o", "json")
        return result.json["status"]["userInfo"] if result.code == 0 else {}

    def doctor(self):
        return self.plugin("doctor", "--kubeconfig", self.path, "-o", "json")


@pytest.fixture
def desk(cluster, plugin, peer, tmp_path):
    return Desk(cluster, plugin, peer("kubectl"), tmp_path)


def certificate_twice(desk):
    leaf = desk.cluster.ca.leaf("dave")
    return desk.cluster.kubeconfig({
        "client-certificate": "dave.pem", "client-certificate-data": manifests.b64(leaf.pem),
        "client-key-data": manifests.b64(pki.key_pem(leaf.key))})


def twice(part):
    def config(desk):
        first, second = desk.user(), desk.user(token=desk.bob)
        return {**first, part: first[part] + second[part]}
    return config


KUBECONFIGS = {
    "a token file beats a token": (lambda desk: desk.user(tokenFile="bob"), BOB, ""),
    "a missing token file does not": (lambda desk: desk.user(tokenFile="absent"), ALICE, ""),
    "nor does an empty one": (lambda desk: desk.user(tokenFile="empty"), ALICE, ""),
    "a missing token file alone": (lambda desk: desk.user(token="", tokenFile="absent"), REFUSED,
                                   "absent"),
    "a certificate beats a token": (lambda desk: desk.user(**{
        "client-certificate": "dave.pem", "client-key": "dave.pem"}), "dave", ""),
    "a key with no certificate": (lambda desk: desk.user(**KEY_TWICE), ALICE, ""),
    "a key twice": (lambda desk: desk.user(**KEY_TWICE, **{"client-certificate": "dave.pem"}),
                    REFUSED, "both client-key and"),
    "a certificate with no key": (lambda desk: desk.user(**{"client-certificate": "dave.pem"}),
                                  REFUSED, "key"),
    "as": (lambda desk: desk.admin({"as": "carol"}), "carol", ""),
    "as, with no right to": (lambda desk: desk.user(**{"as": "carol"}), REFUSED, "impersonate"),
    "as-groups without as": (lambda desk: desk.admin({"as-groups": ["qa"]}), REFUSED, "need `as`"),
    "as is a number": (lambda desk: desk.admin({"as": 7}), REFUSED, "type number"),
    "as-groups is text": (lambda desk: desk.admin({"as": "carol", "as-groups": "qa"}), REFUSED,
                          "must be a list of strings"),
    "a token and a password": (lambda desk: desk.user(username="a", password="b"), REFUSED,
                               "both token and username"),
    "a token file and a password": (lambda desk: desk.user(token="", tokenFile="bob", username="a",
                                                           password="b"), REFUSED, "both"),
    "a certificate twice": (certificate_twice, REFUSED, "both client-certificate and"),
    "a CA twice": (lambda desk: desk.server(**{"certificate-authority": str(desk.cluster.ca_file)}),
                   REFUSED, "both certificate-authority and"),
    "a CA that is not to be used": (lambda desk: desk.server(**{"insecure-skip-tls-verify": True}),
                                    REFUSED, "both insecure-skip-tls-verify and"),
    "a boolean in quotes": (lambda desk: desk.server(**{"insecure-skip-tls-verify": "false"}),
                            REFUSED, "must be true or false"),
    "a user twice": (twice("users"), REFUSED, "two users"),
    "a cluster twice": (twice("clusters"), REFUSED, "two clusters"),
    "two documents": (lambda desk: desk.both("{alice}---\n{bob}"), ALICE, "only the first"),
    "two documents after a comment": (
        lambda desk: desk.both("# note\n%YAML 1.1\n---\n{alice}...\n--- \n{bob}"), ALICE, ""),
    "a broken second document": (lambda desk: desk.both("{alice}---\nusers: [{{"), ALICE, ""),
    "two JSON objects": (lambda desk: desk.both("{alice}\n{bob}", json.dumps), ALICE,
                         "only the first"),
    "two files joined by cat": (lambda desk: desk.both("{alice}{bob}"), BOB, ""),
}


@pytest.mark.parametrize("config, user, mention", KUBECONFIGS.values(), ids=KUBECONFIGS)
def test_doctor_and_kubectl_agree(desk, config, user, mention):
    desk.save(config(desk))
    assert desk.kubectl_user().get("username") == user
    report = desk.doctor()
    assert mention in report.stdout + report.stderr
    assert (report.json["clusters"][0]["user"] if report.code == 0 else REFUSED) == user


def test_every_impersonation_field_reaches_the_cluster(desk, serve, ca):
    desk.save(desk.admin(ACTING))
    assert "dev ops, qa" in desk.doctor().succeeded().stdout

    # The real server's answer to `doctor` has no uid or extras, so the requests are compared.
    recorder = serve(StandIn(ca.leaf()))
    recorder.always(Reply(403))
    desk.save(manifests.kubeconfig({"token": "a-token", **ACTING}, server=recorder.url,
                                   ca_pem=ca.pem))
    sent = []
    for run in (desk.kubectl_user, desk.doctor):
        run()
        headers = recorder.requests[-1].headers
        sent.append(sorted((name.lower(), value) for name, value in headers.items()
                           if name.lower().startswith("impersonate-")))
        recorder.requests.clear()
    assert sent[0] == sent[1] and len(sent[0]) == 6


@pytest.mark.parametrize("config", [lambda desk: desk.user(tokenFile="bob"),
                                    lambda desk: desk.admin(ACTING),
                                    lambda desk: desk.both("{alice}---\n{bob}")],
                         ids=["token file", "impersonation", "two documents"])
def test_a_generated_kubeconfig_is_the_same_user(desk, plugin, config):
    source = desk.save(config(desk))
    before = desk.kubectl_user()
    desk.save(plugin("generate", "kubeconfig", "--kubeconfig", source,
                     "--include-secrets").succeeded().stdout)
    assert before and desk.kubectl_user() == before


@pytest.mark.parametrize("target", [["secret"], ["kubeconfig", "--output", "terraform"]])
def test_generate_never_drops_impersonation(plugin, workload, tmp_path, target):
    source = manifests.write(tmp_path / "config", manifests.kubeconfig(
        {**manifests.exec_user(workload.env), **ACTING}))
    plugin("generate", *target, "--kubeconfig", source).failed(22, "acts as another user")


def test_convert_kubeconfig_keeps_impersonation(plugin):
    config = manifests.kubeconfig({**ACTING, **manifests.exec_user(
        {}, ["get-token", "--server-id", "a-server"], command="kubelogin")})
    result = plugin("convert-kubeconfig", "--kubeconfig", "-", "-l", "azurecli",
                    stdin=manifests.to_yaml(config))
    user = yaml.safe_load(result.succeeded().stdout)["users"][0]["user"]
    assert "azurecli" in user.pop("exec")["args"] and user == ACTING
