"""The cause that the evidence shows for a GKE login, and silence where it shows none."""

import json

import pytest

from integration.doctor.clinic import IN_POD, REVIEWS
from integration.gcp.cloud import DEPLOYER, NODE, POOL_PROVIDER
from standins import jwt, pki
from standins.server import Reply
from standins.workload import CONTROLLER
from support import manifests

DNS_ENDPOINT = "gke-0123456789abcdef-123456789012.europe-west1.gke.goog"


def on_metadata(clinic, account):
    return clinic.running(["gcp"], {"GCE_METADATA_HOST": clinic.google.metadata(account).address})


def test_no_google_account_is_linked(clinic):
    secret = on_metadata(clinic, "prod.svc.id.goog")
    clinic.examine(secret).is_clean()
    clinic.turn_away()
    clinic.examine(secret).names("user", 30, "no Google service account is linked", "annotate")
    clinic.examine(on_metadata(clinic, NODE)).names("user", 30, "cloud-platform").lacks("linked")


@pytest.mark.parametrize("status, step, code", [(401, "user", 30), (403, "access", 31)])
def test_a_pod_falls_back_to_its_nodes_account(clinic, status, step, code):
    secret = on_metadata(clinic, "123456789012-compute@developer.gserviceaccount.com")
    clinic.turn_away(status)
    clinic.examine(secret, env=IN_POD).names(step, code, "node's account").lacks("kubectl")
    clinic.examine(secret).names(step, code).lacks("node's account")


@pytest.mark.parametrize("host", [DNS_ENDPOINT, "europe-west1-connectgateway.googleapis.com"])
def test_a_public_endpoint_takes_no_ca(clinic, host):
    secret = clinic.at(host, clinic.gcp())
    config = json.loads(secret["stringData"]["config"])

    def with_ca(pem, *flags):
        config["tlsClientConfig"]["caData"] = manifests.b64(pem)
        secret["stringData"]["config"] = json.dumps(config)
        return clinic.examine(secret, *flags)

    own, remedy = pki.root("The cluster's own").pem, "remove `tlsClientConfig.caData`"
    with_ca(own, "--lint").names("settings", 0, remedy)
    with_ca(own).names("cluster", 25, remedy).lacks("put the cluster's CA")
    assert [each.headers["Authorization"] for each in clinic.api.requests] == [None]
    with_ca("").is_clean()


def test_another_tools_variable_is_passed_over(clinic, plugin):
    key = clinic.google.service_account()
    env = {"GOOGLE_CREDENTIALS": json.dumps(key),
           "GCE_METADATA_HOST": clinic.google.metadata(None).address}
    result = plugin("gcp", env=env).failed(21, "GOOGLE_CREDENTIALS", "only gcloud or Terraform")
    assert key["private_key_id"] not in result.stderr
    clinic.examine(clinic.gcp(GOOGLE_IMPERSONATE_SERVICE_ACCOUNT=DEPLOYER), "--lint").names(
        "settings", 0, "--impersonate-service-account")
    clinic.examine(clinic.gcp(), env={"GOOGLE_IMPERSONATE_SERVICE_ACCOUNT": DEPLOYER}).is_clean()


def test_a_pool_provider_beats_a_credentials_file(clinic):
    secret = clinic.gcp(ARGOCD_K8S_AUTH_WORKLOAD_IDENTITY_PROVIDER=POOL_PROVIDER,
                        ARGOCD_K8S_AUTH_FEDERATED_TOKEN_FILE=clinic.google.rotate())
    clinic.examine(secret, "--offline").names("settings", 0, "beats GOOGLE_APPLICATION_CREDENTIALS")


def test_an_expired_token_from_a_url_gets_no_advice_about_the_kubelet(clinic):
    google = clinic.google
    _, source = google.url_source(lambda: google.mint(lifetime=-600))
    clinic.examine(clinic.gcp(google.external_account(source))).names(
        "exchange", 27, "get a new one from there").lacks("kubelet")


def test_gke_knows_an_account_by_its_number(clinic):
    number = clinic.google.directory.account(NODE).unique_id
    clinic.api.replies[REVIEWS] = Reply.json({"status": {"userInfo": {"username": number}}}, 201)
    clinic.turn_away(403)
    clinic.examine(on_metadata(clinic, NODE)).names("access", 31, "userinfo.email", f"={number}")


def test_the_dns_endpoint_refuses_a_kubernetes_token(clinic):
    secret = clinic.secret({"bearerToken": jwt.Issuer().mint(CONTROLLER, "kubernetes")})
    clinic.turn_away()
    clinic.examine(secret).names("user", 30, "replace the credential")
    clinic.examine(clinic.at(DNS_ENDPOINT, secret)).names("user", 30, "enableK8sTokensViaDns")
