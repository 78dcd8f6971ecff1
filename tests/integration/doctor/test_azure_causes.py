"""The cause that the evidence shows for an Entra ID login, and silence where it shows none."""

import pytest

from integration.azure import logins
from integration.azure.helpers import GET_TOKEN, SECRET, Tool, flags_for, who
from integration.doctor.clinic import IN_POD
from standins import jwt
from standins.entra import AKS_SERVER_ID, Entra, Refusal
from standins.entra_applications import ApplicationEntra
from standins.proxy import Proxy
from standins.server import Reply, StandIn

AKS = "prod-1a2b3c4d.hcp.westeurope.azmk8s.io"
GOVERNMENT = "prod-1a2b3c4d.hcp.usgovvirginia.cx.aks.containerservice.azure.us"
GOVERNMENT_AUDIENCE = "api://AzureADTokenExchangeUSGov"
OVERAGE = {"_claim_names": {"groups": "src1"}}
NODE = {"xms_mirid": "/subscriptions/1/resourcegroups/MC_prod/providers/"
                     "Microsoft.ManagedIdentity/userAssignedIdentities/prod-agentpool"}


def token_with(clinic, **claims):
    token = jwt.sign({"aud": AKS_SERVER_ID, "tid": clinic.entra.tenant, **claims}, clinic.entra.key)
    return Reply.json({"access_token": token, "expires_in": 3600})


def failing_az(plugin, error):
    Tool(plugin, "az").program.write_text(f'#!/bin/sh\necho "ERROR: {error}" >&2\nexit 1\n')


def on_host(clinic, host):
    return clinic.running(["azure", "--login", "msi"],
                          {"AZURE_POD_IDENTITY_AUTHORITY_HOST": host.url})


@pytest.fixture
def host(serve):
    """An instance metadata service, whose answer each test sets."""
    return serve(StandIn())


@pytest.fixture
def applications(serve, ca):
    return serve(ApplicationEntra(ca.leaf()))


@pytest.mark.parametrize("status, step, code", [(401, "user", 30), (403, "access", 31)])
def test_an_application_in_too_many_groups(clinic, status, step, code):
    clinic.entra.always(token_with(clinic, **OVERAGE))
    clinic.turn_away(status)
    clinic.examine(clinic.at(AKS, clinic.azure())).names(step, code, "more than 200 groups")


def test_aks_looks_up_a_persons_groups_by_itself(clinic):
    clinic.entra.always(token_with(clinic, **OVERAGE, scp="user.read"))
    clinic.turn_away()
    clinic.examine(clinic.at(AKS, clinic.azure())).names(
        "user", 30, clinic.entra.tenant, AKS_SERVER_ID).lacks("200")


def test_a_secret_that_the_default_login_leaves_unused(plugin, applications):
    client_id = applications.with_secret(SECRET)
    args = (*GET_TOKEN, *flags_for(applications, client_id))
    env = {"AAD_SERVICE_PRINCIPAL_CLIENT_SECRET": SECRET}
    applications.script(Refusal(7000218).reply())
    assert "public client" not in plugin(*args, env=env).failed(1, "--login spn").stderr
    plugin("azure", *args[1:], env=env).failed(21, "is not used", "--login spn")
    assert who(plugin(*args, "--login", "spn", env=env)) == client_id


def test_a_secrets_own_secret_loses_to_the_pods_token(clinic):
    pod = clinic.workload.env
    clinic.examine(clinic.running(["azure"], {"AZURE_CLIENT_SECRET": SECRET}), env=pod).names(
        "settings", 0, "--login spn")
    clinic.examine(clinic.running(["azure"], {}),
                   env={**pod, "AZURE_CLIENT_SECRET": SECRET}).is_clean()


def test_a_certificate_beats_a_secret(plugin, applications):
    plugin("azure", "--login", "spn", *flags_for(applications, applications.with_secret(SECRET)),
           env={"AZURE_CLIENT_SECRET": SECRET, "AZURE_CLIENT_CERTIFICATE_PATH": "gone.pem"}).failed(
        23, "beats AZURE_CLIENT_SECRET", "remove AZURE_CLIENT_CERTIFICATE_PATH")


def test_a_client_id_that_the_secret_hides_needs_no_annotation(clinic):
    clinic.examine(clinic.running(["azure"], {"AZURE_CLIENT_ID": ""}),
                   env=clinic.workload.env).names("settings", 21, "is empty").lacks("annotate")


def test_a_pod_uses_its_nodes_identity(clinic, host):
    host.always(token_with(clinic, **NODE))
    secret = on_host(clinic, host)
    clinic.turn_away(403)
    clinic.examine(secret, env=IN_POD).names("access", 31, "of the node").lacks("kubectl")
    clinic.examine(secret).names("access", 31, "kubectl create")
    host.always(Reply.json({"error": "invalid_request"}, 400))
    clinic.examine(secret, env={**IN_POD, **clinic.workload.env}).names(
        "exchange", 26, "--login workloadidentity: this pod has a token")


@pytest.mark.parametrize("env, remedy", [
    ({"GITHUB_ACTIONS": "true"}, "--login workloadidentity"),
    ({"SYSTEM_OIDCREQUESTURI": "https://pipelines.example.test"}, "--login azurepipelines"),
    ({}, "run `az login`")])
def test_az_cannot_renew_a_jobs_token(plugin, env, remedy):
    failing_az(plugin, "AADSTS700024: Client assertion is not within its valid time range.")
    plugin("azure", "--login", "azurecli", env=env).failed(23, remedy)


@pytest.mark.parametrize("issuer", ["https://kubernetes.default.svc.cluster.local",
                                    "kubernetes/serviceaccount", "https://172.16.0.1:6443"])
def test_entra_cannot_reach_a_private_issuer(clinic, issuer):
    clinic.workload.rotate(iss=issuer)
    clinic.examine(clinic.azure()).names("exchange", 27, "private address", "OIDC issuer").lacks(
        "federated-credential create")


def test_a_government_job_needs_that_clouds_audience(clinic, plugin, serve, ca):
    login, host = logins.github(clinic.stage), "login.microsoftonline.us"
    job, entra = login.servers[0], serve(Entra(ca.leaf(host)))
    entra.federate(job.issuer, job.subject, job.client_id, GOVERNMENT_AUDIENCE)
    env = {**login.env, "AZURE_AUTHORITY_HOST": f"https://{host}/",
           "HTTPS_PROXY": serve(Proxy({host: entra})).url}
    clinic.report(*login.args, env=env).names(
        "exchange", 27, "AADSTS700212", GOVERNMENT_AUDIENCE, "--identity-from github").lacks(
        "federated-credential create", "add a credential")
    assert who(plugin(*login.args, "--identity-from", "github", env=env)) == job.client_id


def test_the_server_is_in_another_azure_cloud(clinic):
    def offline(**env):
        secret = clinic.azure(**{"AZURE_AUTHORITY_HOST": None, **env})
        return clinic.examine(clinic.at(GOVERNMENT, secret), "--offline")

    offline().names("settings", 0, "--environment AzureUSGovernmentCloud")
    offline(AAD_ENVIRONMENT_NAME="AzureUSGovernmentCloud").is_clean()
    offline(AZURE_AUTHORITY_HOST="https://login.microsoftonline.us").is_clean()


def test_aks_has_one_server_id(clinic):
    other, remedy = "0f0e0d0c-0b0a-4908-8706-050403020100", f"APPLICATION_ID to {AKS_SERVER_ID}"
    secret = clinic.at(AKS, clinic.azure(AAD_SERVER_APPLICATION_ID=other))
    clinic.examine(secret, "--lint").names("settings", 0, remedy)
    clinic.examine(secret).names("exchange", 26, remedy)
    clinic.entra.resources.add(other)
    clinic.examine(secret).is_clean()  # the cluster has the last word
    clinic.turn_away()
    clinic.examine(secret).names("user", 30, remedy)


def test_aks_refuses_the_legacy_audience(clinic, applications):
    args = ["azure", "--login", "spn", "--legacy",
            *flags_for(applications, applications.with_secret(SECRET))]
    clinic.turn_away()
    clinic.examine(clinic.at(AKS, clinic.running(args, {"AZURE_CLIENT_SECRET": SECRET}))).names(
        "user", 30, "remove --legacy")


def test_a_private_cluster_is_out_of_reach(clinic):
    secret = clinic.at(AKS, clinic.azure())
    secret["stringData"]["server"] = "https://prod.1a2b.privatelink.westeurope.azmk8s.io"
    clinic.examine(secret).names("cluster", 24, "private DNS zone")


def test_a_host_may_add_the_legacy_audience_by_itself(clinic, host):
    host.always(token_with(clinic, aud=f"spn:{AKS_SERVER_ID}"))
    clinic.turn_away()
    clinic.examine(clinic.at(AKS, on_host(clinic, host))).names(
        "user", 30, "Container Instances").lacks("--legacy")


def test_az_as_a_managed_identity_takes_no_tenant(plugin):
    failing_az(plugin, "Tenant shouldn't be specified for managed identity account")
    result = plugin("azure", "--login", "azurecli", env={"AZURE_TENANT_ID": "example.test"})
    assert "az login" not in result.failed(23, "remove AZURE_TENANT_ID").stderr
