"""`convert-kubeconfig --all`, and other plugins' stanzas wherever a kubeconfig is read."""

import pytest
import yaml

from support import manifests


def runs(command, *args, env=(), **fields):
    return manifests.exec_user(dict(env), args, command=command, **fields)


@pytest.fixture
def convert(plugin):
    def run(user, *flags):
        result = plugin("convert-kubeconfig", "--kubeconfig", "-", *flags,
                        stdin=manifests.to_yaml(manifests.kubeconfig(user))).succeeded()
        return result, yaml.safe_load(result.stdout)["users"][0]["user"]
    return run


def test_without_the_flag_other_plugins_stay(convert):
    user = runs("aws-iam-authenticator", "token", "-i", "prod")
    assert convert(user)[1] == user
    assert convert(user, "--all")[1]["exec"]["args"][:3] == ["aws", "--cluster-name", "prod"]


def test_an_azure_user_keeps_its_login_unless_another_is_asked_for(convert):
    args = ["get-token", "--login", "msi", "--server-id", "aks"]
    assert convert(runs("kubelogin", *args), "--all")[1] == runs("argocd-k8s-auth", *args)
    stanza = convert(runs("kubelogin", *args), "--all", "-l", "azurecli", "--exec-command",
                     "/opt/plugin")[1]["exec"]
    assert (stanza["command"], stanza["args"][2]) == ("/opt/plugin", "azurecli")


def test_a_user_that_runs_us_through_kubectl_goes_on_doing_so(convert):
    user = runs("kubectl", "k8s-auth", "get-token", "--login", "msi", "--server-id", "aks")
    assert convert(user, "--all")[1] == user
    stanza = convert(user, "-l", "azurecli")[1]["exec"]
    assert (stanza["command"], stanza["args"][:4]) == (
        "kubectl", ["k8s-auth", "get-token", "--login", "azurecli"])
    stanza = convert(user, "--all", "--exec-command", "/opt/plugin")[1]["exec"]
    assert (stanza["command"], stanza["args"][0]) == ("/opt/plugin", "get-token")


def test_what_cannot_be_translated_stays_with_a_warning(convert):
    user = runs("aws", "eks", "get-token", "--cluster-name", "prod", "--a-flag-that-we-lack")
    result, kept = convert(user, "--all")
    assert kept == user
    result.said("left user prod", "--a-flag-that-we-lack")
    for other in (runs("doctl", "kubernetes"), {"token": "a-token"}):
        assert convert(other, "--all")[1] == other


def test_an_old_api_version_is_brought_up_to_date(convert):
    user = runs("aws-iam-authenticator", "token", "-i", "prod",
                apiVersion="client.authentication.k8s.io/v1alpha1")
    assert convert(user, "--all")[1]["exec"]["apiVersion"] == manifests.V1BETA1
