"""The rules that hold for every login: near misses, and a server of another cloud."""

import pytest

from standins import pki
from standins.server import StandIn

ROLE = "arn:aws:iam::123456789012:role/planted"


@pytest.mark.parametrize("items, code, remedy", [
    ([f"--role-arn {ROLE}"], 22, "an item of its own"),
    (["-role-arn", ROLE], 22, "again as --role-arn"),
    ([" --role-arn", ROLE], 0, "again as --role-arn"),
    (["\N{EM DASH}role-arn", ROLE], 0, "again as --role-arn"),
    ([f"role-arn={ROLE}"], 0, "again as --role-arn")])
def test_an_item_of_args_is_nearly_a_flag(clinic, plugin, items, code, remedy):
    path = clinic.save(clinic.aws(*items))
    clinic.report(path, "--lint").names("settings", code, remedy).lacks("planted")
    if code:
        plugin("--cluster-secret", path).failed(code, remedy)


def test_a_value_may_be_a_flags_name(clinic):
    clinic.examine(clinic.aws("--cluster-name", "region"), "--lint").is_clean()


@pytest.mark.parametrize("cloud, written, meant", [
    ("aws", "AWS_ACCESS_SECRET_KEY", "AWS_SECRET_ACCESS_KEY"),
    ("azure", "AZURE_LOGIN_METHOD", "AAD_LOGIN_METHOD"),
    ("azure", "AAD_CLIENT_SECRET", "AZURE_CLIENT_SECRET")])
def test_a_variable_is_misremembered(clinic, cloud, written, meant):
    clinic.examine(getattr(clinic, cloud)(**{written: "any"}), "--lint").names(
        "settings", 0, f"did you mean {meant}?")


def test_a_failed_login_names_a_misspelt_variable(clinic, plugin):
    plugin("gcp", env={"GOOGLE_APPLICATION_CREDENTIAL": "key.json",
                       "GCE_METADATA_HOST": clinic.google.metadata(None).address}).failed(
        21, "did you mean GOOGLE_APPLICATION_CREDENTIALS?")


@pytest.mark.parametrize("used, host, meant", [
    ("azure", "0a1b.gr7.eu-west-1.eks.amazonaws.com", "aws"),
    ("aws", "gke-0a1b-1234.europe-west1.gke.goog", "gcp"),
    ("gcp", "prod-0a1b.hcp.westeurope.azmk8s.io", "azure")])
def test_the_server_is_another_clouds(clinic, used, host, meant):
    secret = clinic.at(host, getattr(clinic, used)())
    clinic.examine(secret).is_clean()  # a cluster may trust any issuer
    clinic.turn_away()
    clinic.examine(secret).names("user", 30, f'start `args` with "{meant}"')


def test_a_ca_is_not_to_be_removed_where_no_root_verifies_the_server(clinic, serve):
    secret = clinic.azure()
    secret["stringData"]["server"] = serve(StandIn(pki.root("Unknown").leaf())).url
    clinic.examine(secret).names("cluster", 25, "put the cluster's CA").lacks("remove")


@pytest.mark.parametrize("token, life", [("k8s-aws-v1.planted", "15 minutes"),
                                         ("ya29.planted", "an hour")])
def test_a_clouds_short_lived_token_was_stored(clinic, token, life):
    clinic.turn_away()
    clinic.examine(clinic.secret({"bearerToken": token})).names("user", 30, life).lacks("planted")


@pytest.mark.parametrize("cloud, variable", [("azure", "AZURE_FEDERATED_TOKEN_FILE"),
                                             ("aws", "AWS_WEB_IDENTITY_TOKEN_FILE"),
                                             ("gcp", "GOOGLE_APPLICATION_CREDENTIALS")])
def test_a_path_names_the_mount_and_not_its_file(clinic, cloud, variable):
    clinic.file("mount/..data/mounted", "")
    folder = clinic.file("mount/mounted", "planted").parent
    clinic.examine(getattr(clinic, cloud)(**{variable: folder})).names(
        "credential", 23, "holds mounted", "add the file's name").lacks("planted", "..data")


def test_a_pods_token_for_another_receiver_is_not_to_be_trusted_by_a_cloud(clinic):
    clinic.workload.rotate(aud="https://another.example")
    clinic.amazon.project_token(audience="https://another.example")
    for secret, code in [(clinic.azure(), 27), (clinic.aws(), 26)]:
        clinic.examine(secret).names("exchange", code, "project the token for").lacks("`")
