"""`gcp --gcloud` with the real gcloud. It is slow to start, so each test tells a long story."""

import pytest
import yaml

from integration.gcp.cloud import DEPLOYER, PERSON, ROBOT
from standins.google import SignIn
from standins.server import Reply
from support import docs, manifests, programs


class Gcloud:
    def __init__(self, program, plugin, cloud, ca_file):
        self.plugin, self.cloud, self.client = plugin, cloud, cloud.client()
        (plugin.bin / "gcloud").symlink_to(program)
        # `auth revoke` ignores the property below, and only this file stops its metadata probe.
        folder = plugin.home / ".config/gcloud"
        folder.mkdir(parents=True)
        (folder / "gce").write_text("False")
        plugin.env.update({
            "CLOUDSDK_CORE_CHECK_GCE_METADATA": "false",
            "GCE_METADATA_ROOT": plugin.env["GCE_METADATA_HOST"],
            "CLOUDSDK_CORE_DISABLE_USAGE_REPORTING": "true",
            "CLOUDSDK_COMPONENT_MANAGER_DISABLE_UPDATE_CHECK": "true",
            "CLOUDSDK_CORE_CUSTOM_CA_CERTS_FILE": ca_file,
            "CLOUDSDK_AUTH_TOKEN_HOST": f"{cloud.oauth.url}/token",
            "CLOUDSDK_API_ENDPOINT_OVERRIDES_IAMCREDENTIALS": f"{cloud.iam.url}/",
            "CLOUDSDK_AUTH_CLIENT_ID": self.client["client_id"],
            "CLOUDSDK_AUTH_CLIENT_SECRET": self.client["client_secret"],
            # For the few addresses that no property changes, such as that of a revoke.
            "HTTPS_PROXY": cloud.public_names().url, "NO_PROXY": "127.0.0.1"})

    def __call__(self, *args):
        self.plugin.run(self.plugin.bin / "gcloud", *args).succeeded()

    def sign_in(self, person):
        """Stores what `gcloud auth login` does, with no browser."""
        refresh_token = f"1//sign-in-{len(self.cloud.directory.grants)}"
        self.cloud.directory.sign_ins[refresh_token] = SignIn(person, self.client["client_id"])
        self("auth", "activate-refresh-token", person, refresh_token)

    def log_in(self, *args, **options):
        return self.plugin("gcp", "--gcloud", "--timeout", "80s", "--output", "json", *args,
                           **options)

    def outcome(self, *args, **options):
        """Whom GKE takes our token for, and where that came from."""
        answer = self.log_in(*args, **options).succeeded().json
        assert answer["identity"] == self.cloud.directory.gke_user(answer["token"])
        return answer["identity"], answer["source"]


@pytest.fixture
def gcloud(plugin, cloud, ca_file, peer):
    return Gcloud(peer(programs.PEERS / "gcloud/bin/gcloud"), plugin, cloud, ca_file)


def test_the_token_follows_each_login_switch_and_revoke(gcloud, cloud):
    gcloud.log_in().failed(29, "gcloud is not signed in", "gcloud auth login")
    gcloud.sign_in(PERSON)
    assert [gcloud.outcome(), gcloud.outcome()] == [(PERSON, "fresh"), (PERSON, "cache")]
    gcloud.sign_in(PERSON)
    assert gcloud.outcome() == (PERSON, "fresh")

    gcloud("auth", "activate-service-account", "--key-file", cloud.write(cloud.service_account()))
    assert [gcloud.outcome(), gcloud.outcome()] == [(ROBOT, "fresh"), (ROBOT, "cache")]
    chosen = {"CLOUDSDK_CORE_ACCOUNT": PERSON}
    assert gcloud.outcome(env=chosen) == (PERSON, "fresh")
    assert [gcloud.outcome(), gcloud.outcome(env=chosen)] == [(ROBOT, "cache"), (PERSON, "cache")]

    gcloud("auth", "revoke", PERSON)
    gcloud.log_in(env=chosen).failed(29, "not signed in to the chosen account")


def test_impersonation_and_google_s_refusals(gcloud, cloud):
    gcloud.sign_in(PERSON)
    acting = ["--impersonate-service-account", DEPLOYER, "--gcloud-account", PERSON]
    cloud.directory.account(DEPLOYER)
    gcloud.log_in(*acting).failed(27, "may not impersonate")
    cloud.allow(PERSON)
    assert [gcloud.outcome(*acting), gcloud.outcome(*acting)] == [
        (DEPLOYER, "fresh"), (DEPLOYER, "cache")]

    renewing = ["--min-validity", "10m"]
    gcloud.log_in(*renewing, env={"CLOUDSDK_CORE_CUSTOM_CA_CERTS_FILE": None}).failed(
        25, "custom_ca_certs_file")
    cloud.directory.sign_ins.clear()
    gcloud.log_in(*renewing).failed(27, "expired or was revoked", "`gcloud auth login`")
    cloud.oauth.always(Reply.json({"error": "invalid_grant", "error_subtype": "invalid_rapt",
                                   "error_description": "reauth related error"}, 400))
    gcloud.log_in(*renewing).failed(29, "wants a new sign-in", "`gcloud auth login`")
    cloud.oauth.stop()
    gcloud.log_in(*renewing).failed(24, "cannot reach Google")


def test_a_converted_kubeconfig_reaches_the_api_server(gcloud, plugin, cloud, cluster,
                                                       kubectl_whoami):
    gcloud.sign_in(PERSON)
    written = manifests.kubeconfig({"exec": {
        "apiVersion": manifests.V1BETA1, "command": "gke-gcloud-auth-plugin",
        "installHint": "Install gke-gcloud-auth-plugin", "provideClusterInfo": True}})
    result = plugin("convert-kubeconfig", "--all", "--kubeconfig", "-",
                    stdin=manifests.to_yaml(written)).succeeded()
    user = yaml.safe_load(result.stdout)["users"][0]["user"]
    [shown] = [block for block in docs.code_blocks("gcp.md", "yaml") if "--gcloud" in block]
    assert yaml.safe_load(shown)["exec"].items() <= user["exec"].items()
    assert "warning" not in result.stderr
    with cluster.webhook.accepting(cloud.directory.gke_user):
        assert kubectl_whoami(user, env={"ARGOCD_K8S_AUTH_TIMEOUT": "80s"}) == PERSON
