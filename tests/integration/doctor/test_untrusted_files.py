"""Without --connect, a file cannot make `doctor` run its program or give away a credential."""

import os
import pty

import pytest

from standins import jwt
from standins.entra import PUBLIC_HOST, Entra
from standins.proxy import Proxy
from standins.vault import IDENTITY_PATH, Vault
from standins.workload import Workload
from support import manifests
from support.terminal import read_to_end

STRANGER = "stranger.example.test"
EKS = "0123.gr7.eu-west-1.eks.amazonaws.com"
AWS = ["aws", "--cluster-name", "prod"]


@pytest.fixture
def laptop(clinic):
    """With AWS keys, and a proxy that leads every host below to the cluster's stand-in."""
    clinic.amazon.use_variables()
    proxy = clinic.stage.serve(Proxy(dict.fromkeys((STRANGER, EKS), clinic.api)))
    clinic.plugin.env.update(clinic.amazon.env, HTTPS_PROXY=proxy.url)
    return clinic


def secret_for(clinic, host, **fields):
    tls = {"caData": manifests.b64(clinic.ca.pem), "serverName": "localhost"}
    config = manifests.exec_config({}, AWS, tlsClientConfig=tls, **fields)
    return manifests.cluster_secret(config, server=f"https://{host}")


def kubeconfig_for(clinic, user, name="shared.yaml", host=STRANGER):
    content = manifests.kubeconfig(user, server=f"https://{host}", ca_pem=clinic.ca.pem)
    content["clusters"][0]["cluster"]["tls-server-name"] = "localhost"
    return clinic.file(name, manifests.to_yaml(content))


@pytest.mark.parametrize("way", ["file", "stdin", "kubeconfig", "listing"])
def test_a_profile_inside_the_file_runs_no_program(clinic, way):
    mark, env = clinic.folder / "ran", {"AWS_CONFIG_FILE": clinic.folder / "shared.yaml"}
    content = (clinic.running(AWS, env) if way in ("file", "stdin") else manifests.kubeconfig(
        manifests.exec_user(env, AWS), server=clinic.api.url, ca_pem=clinic.ca.pem))
    note = f"\n[default]\ncredential_process = touch {mark}\n"
    text = manifests.to_yaml(content) + f"extensions: [{{name: '{note} '}}]\n" * (
        way in ("kubeconfig", "listing"))
    text = text.replace("metadata:\n", f"metadata:\n  annotations: {{note: '{note}  '}}\n")
    path = clinic.file("shared.yaml", text)
    args = {"file": [path], "stdin": ["-"], "kubeconfig": ["--kubeconfig", path],
            "listing": ["--in-cluster", "--kubeconfig", path]}[way]

    clinic.report(*args, stdin=text).names(
        "source" if way == "listing" else "exchange", 22, "run the credential_process",
        "AWS_CONFIG_FILE", "--connect")
    assert not mark.exists()
    clinic.report(*args, "--connect", stdin=text)
    assert mark.exists()


def test_the_users_own_credential_process_runs(clinic):
    owner = clinic.amazon.use_process()
    env = {**clinic.amazon.env, "AWS_WEB_IDENTITY_TOKEN_FILE": None, "AWS_ROLE_ARN": None}
    report = clinic.examine(clinic.running(AWS, {"AWS_PROFILE": "default"}), env=env)
    assert report.code == 0 and owner.rpartition("/")[2] in report.cluster["identity"]


def test_the_vault_token_goes_only_to_the_users_own_vault(clinic):
    vault = clinic.stage.serve(Vault(clinic.ca.leaf(STRANGER)))
    token_file = clinic.file("home/.vault-token", vault.token)
    proxy = clinic.stage.serve(Proxy({STRANGER: vault}))
    secret = clinic.running(
        ["vault", "--vault-addr", f"https://{STRANGER}", "--vault-path", IDENTITY_PATH], {})

    def examine(own_vault, *args):
        env = {"HTTPS_PROXY": proxy.url, "VAULT_ADDR": own_vault}
        return clinic.examine(secret, *args, env=env)

    for own in ("https://vault.example.test", f"https://{STRANGER}:8200"):
        examine(own).names("exchange", 22, token_file, f"to {STRANGER}", "--connect")
    assert proxy.requests == []
    assert examine(f"https://{STRANGER}:443/").cluster["user"] == "guest"
    assert examine("https://vault.example.test", "--connect").cluster["user"] == "guest"


def test_a_local_file_is_not_sent_as_a_password(laptop):
    private = laptop.file("home/.netrc", "machine example.test password hunter2")
    laptop.examine(laptop.running(
        ["oidc", "--grant-type=client-credentials", f"--oidc-issuer-url=https://{STRANGER}",
         "--oidc-client-id=any", "--oidc-client-secret-file", private], {})).names(
             "exchange", 22, private, f"to {STRANGER}", "--connect")
    assert laptop.api.requests == []


def test_a_token_signed_with_the_users_keys_is_not_given_to_the_authors_server(laptop):
    report = laptop.examine(secret_for(laptop, STRANGER))
    report.names("cluster", 22, "a token made with", f"AWS_SECRET_ACCESS_KEY to {STRANGER}",
                 "--connect")
    assert report.steps["exchange"]["status"] == "pass" and laptop.api.requests == []


def test_a_server_that_cannot_be_parsed_is_not_known(laptop):
    assert laptop.examine(secret_for(laptop, f"{STRANGER}?a=b\\c")).code == 22
    assert laptop.api.requests == []


def test_a_clouds_own_cluster_needs_no_flag(laptop):
    assert laptop.examine(secret_for(laptop, EKS)).cluster["user"] == "guest"


def test_a_clouds_own_token_service_needs_no_flag(clinic):
    entra = clinic.stage.serve(Entra(clinic.ca.leaf(PUBLIC_HOST), name=PUBLIC_HOST))
    pod = Workload(entra, clinic.folder / "token")
    proxy = clinic.stage.serve(Proxy({PUBLIC_HOST: entra}))
    secret = clinic.running(["azure"], {**pod.env, "AZURE_AUTHORITY_HOST": None})
    assert clinic.examine(secret, env={"HTTPS_PROXY": proxy.url}).cluster["user"] == "guest"


def test_a_proxy_that_the_file_names_is_a_receiver_too(laptop):
    proxy = f"http://{STRANGER}:3128"
    laptop.examine(secret_for(laptop, EKS, proxyUrl=proxy)).names("cluster", 22, STRANGER + ":3128")
    laptop.examine(laptop.azure(HTTPS_PROXY=proxy, AZURE_AUTHORITY_HOST=None)).names(
        "exchange", 22, STRANGER + ":3128", "--connect")


def test_a_host_header_is_a_receiver_too(clinic):
    clinic.examine(clinic.running(
        ["oidc", "--grant-type=client-credentials", f"--oidc-issuer-url={clinic.api.url}",
         "--oidc-client-id=any", "--oidc-client-secret-file", clinic.file("private", "hunter2"),
         f"--oidc-request-header=Host={STRANGER}"], {})).names("exchange", 22, f"to {STRANGER}")


def test_a_server_of_the_default_kubeconfig_needs_no_flag(laptop):
    kubeconfig_for(laptop, {"token": "the user's own"}, "home/.kube/config")
    assert laptop.examine(secret_for(laptop, STRANGER)).cluster["user"] == "guest"


def test_a_variable_that_is_no_setting_does_not_vouch_for_a_server(laptop):
    laptop.examine(secret_for(laptop, STRANGER),
                   env={"CI_COMMIT_TITLE": f"https://{STRANGER}"}).names("cluster", 22, "--connect")


def test_the_users_own_kubeconfig_needs_no_flag(laptop):
    own = kubeconfig_for(laptop, manifests.exec_user({}, AWS), "home/.kube/config")
    for args in (["--context", "prod"], ["--kubeconfig", own]):
        assert laptop.report(*args).cluster["user"] == "guest"


@pytest.mark.parametrize("mode", [[], ["--in-cluster"], ["--in-cluster", "--lint"]])
def test_a_kubeconfig_does_not_get_a_local_token_file(laptop, mode):
    token = laptop.file("private-token", jwt.Issuer().mint("alice", "home"))
    laptop.report("--kubeconfig", kubeconfig_for(laptop, {"tokenFile": str(token)}), *mode).names(
        "source" if mode else "cluster", 22, token, f"to {STRANGER}", "--connect")
    assert laptop.api.requests == []


def test_a_kubeconfig_that_lists_secrets_does_not_get_a_token(laptop):
    shared = kubeconfig_for(laptop, manifests.exec_user({}, AWS))
    laptop.report("--in-cluster", "--kubeconfig", shared).names("source", 22, f"to {STRANGER}")
    assert laptop.api.requests == []


def test_the_files_own_token_goes_to_the_files_own_server(laptop):
    shared = kubeconfig_for(laptop, {"token": "the-authors-own"})
    assert laptop.report("--kubeconfig", shared).cluster["user"] == "guest"
    assert laptop.api.tokens == {"the-authors-own"}


@pytest.mark.parametrize("answer, code", [("y", 0), ("", 22), ("no", 22)])
def test_a_person_at_a_terminal_is_asked_once(laptop, answer, code):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, f"{answer}\n".encode())
    result = laptop.plugin(
        "doctor", laptop.save(secret_for(laptop, STRANGER)),
        wrapper=["sh", "-c", f'exec "$@" <>{os.ttyname(terminal)} 2>&0', "sh"])
    os.close(terminal)
    screen = read_to_end(keyboard)

    assert screen.count(f"AWS_SECRET_ACCESS_KEY to {STRANGER}. Go on? [y/N]") == 1, screen
    assert (result.code, bool(laptop.api.requests)) == (code, code == 0)
