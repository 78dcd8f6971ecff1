"""Every set-up, through the binary, through Google's own library and through kubectl."""

import json
import time

import pytest

from integration.gcp import logins
from integration.gcp.cloud import AUDIENCE, DEPLOYER, POOL_PROVIDER, ROBOT
from standins import jwt
from standins.google import SCOPES
from support import manifests

GOOGLE_AUTH = """
import json, os, sys
import google.auth, google.auth.transport.requests

scopes, environments = json.load(sys.stdin)
for environment in environments:
    os.environ.update(environment)
    credentials, _ = google.auth.default(scopes)
    credentials.refresh(google.auth.transport.requests.Request())
    print(credentials.token)
    for name in environment:
        del os.environ[name]
"""


@pytest.mark.parametrize("set_up", logins.SET_UPS)
def test_logs_in_and_then_serves_from_the_cache(cloud, plugin, set_up):
    login = set_up(cloud)
    started = time.time()
    first = plugin(*login.args, env=login.env)
    assert (cloud.user(first), first.stderr) == (login.user, "")
    assert started + 3500 < first.expires_at < cloud.directory.grants[first.token].expires_at
    assert all(server.requests for server in login.servers)

    issued = len(cloud.directory.grants)
    assert plugin(*login.args, env=login.env).token == first.token
    assert len(cloud.directory.grants) == issued


@pytest.mark.parametrize("set_up", logins.SET_UPS)
def test_doctor_offline_sends_nothing(cloud, plugin, set_up):
    login = set_up(cloud)
    report = plugin("doctor", *login.args, "--offline", env=login.env).succeeded()
    assert "No problem found" in report.stdout
    assert not any(server.requests for server in login.servers)
    assert not any(secret in report.stdout for secret in login.secrets)


@pytest.mark.peer_only
def test_google_auth_gets_the_same_identities(cloud, plugin, peer, ca_file, tmp_path):
    """One Python process tries them all, as its start is the slow part."""
    environments, users = [], []
    for set_up in logins.STANDARD:
        login = set_up(cloud)
        env = {name: str(value) for name, value in login.env.items()}
        if path := login.env.get("GOOGLE_APPLICATION_CREDENTIALS"):
            env["GOOGLE_APPLICATION_CREDENTIALS"] = str(path.rename(tmp_path / set_up.__name__))
        environments.append(env)
        users.append(login.user)
    # The library reads these when it is imported, and ignores a user's `token_uri`.
    metadata = environments[logins.STANDARD.index(logins.metadata)]["GCE_METADATA_HOST"]
    result = plugin.run(peer("python"), "-c", GOOGLE_AUTH,
                        stdin=json.dumps([sorted(SCOPES), environments]),
                        env={"GCE_METADATA_HOST": metadata, "GCE_METADATA_IP": metadata,
                             "HTTPS_PROXY": cloud.public_names().url, "NO_PROXY": "127.0.0.1",
                             "REQUESTS_CA_BUNDLE": ca_file, "GOOGLE_CLOUD_PROJECT": "prod"})
    assert [cloud.directory.gke_user(token) for token in result.succeeded().stdout.split()] == users


def test_kubectl_reaches_the_api_server_with_a_key(cloud, cluster, kubectl_whoami):
    env = {"GOOGLE_APPLICATION_CREDENTIALS": cloud.write(cloud.service_account())}
    with cluster.webhook.accepting(cloud.directory.gke_user):
        assert kubectl_whoami(manifests.exec_user(env, ["gcp"])) == ROBOT


def test_kubectl_federates_with_a_real_service_account_token(cloud, cluster, kubectl_whoami):
    cloud.provider.issuer = cluster.issuer
    token = cluster.service_account_token("argocd", "argocd-server", "https:" + AUDIENCE)
    cloud.token_file.write_text(token)
    cloud.allow(cloud.provider.principal(jwt.claims(token)["sub"]))
    args = ["gcp", "--workload-identity-provider", POOL_PROVIDER,
            "--federated-token-file", cloud.token_file, "--impersonate-service-account", DEPLOYER]
    with cluster.webhook.accepting(cloud.directory.gke_user):
        assert kubectl_whoami(manifests.exec_user(cloud.endpoints, args)) == DEPLOYER
