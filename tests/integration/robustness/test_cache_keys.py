"""A login's cached token goes to a run with the same inputs, and to no other."""

import re
from dataclasses import replace

import pytest

from integration.robustness.conftest import RECIPES
from integration.robustness.inputs import Inputs, forgeries, other_contents
from standins.server import Reply, StandIn
from support import manifests

# These make no exchange that a cache could save.
NOT_CACHED = ["aws/keys", "aws/process", "argocd/existing_token", "jwt/file"]
CACHED = [name for name in RECIPES if name not in NOT_CACHED]

# Flags that choose an identity, and that a recipe may leave out.
_GUID = "11111111-2222-3333-4444-555555555555"
OPTIONAL_FLAGS = {
    "azure": {"--server-id": _GUID, "--client-id": _GUID, "--tenant-id": _GUID},
    "aws": {"--role-arn": "arn:aws:iam::111111111111:role/other"},
    "gcp": {"--impersonate-service-account": "other@prod.iam.gserviceaccount.com"},
    "argocd": {"--username": "other"},
    "jwt": {},
    "oidc": {"--oidc-extra-scope": "other", "--oidc-auth-request-extra-params": "audience=other"},
    "vault": {"--vault-namespace": "other", "--vault-mount": "other"},
}

# The inputs that do not decide whose token comes back, by a pattern of login names.
_SIGN_IN_DETAILS = ["sso_start_url", "startUrl", "region", "expiresAt", "refreshToken", "clientId",
                    "clientSecret", "registrationExpiresAt", "AWS_ENDPOINT_URL_SSO_OIDC"]
HARMLESS = [
    # Each run signs these into a token of its own, with the cached keys.
    ("(aws|identity)/.*", ["--cluster-name"]),
    ("aws/(sso.*|pod_identity)", ["AWS_ENDPOINT_URL_STS", "AWS_REGION"]),
    ("azure/secret-pop", ["--pop-claims"]),
    # The login does not use these.
    ("aws/.*", ["AWS_SDK_LOAD_CONFIG"]),
    ("azure/(imds|app-service|service-fabric|azure-ml|cloud-shell)", ["--tenant-id"]),
    ("azure/(azurecli|azd)", ["--client-id"]),
    ("argocd/dex", ["--username"]),
    ("vault/token", ["--vault-mount"]),
    ("aws/sso.*", _SIGN_IN_DETAILS),  # only the access token is shown to the portal
    # Only the keys are shown to STS.
    ("aws/login_refresh", ["AWS_ENDPOINT_URL_SIGNIN", "accountId", "expiresAt", "tokenType",
                           "clientId", "refreshToken", "idToken", "dpopKey"]),
    ("argocd/.*|identity/service_account", ["apiVersion"]),
    ("argocd/password_from_secret", ["server"]),  # each run reads the password, and that counts
]


@pytest.fixture
def trial(name, set_up, serve, ca):
    trial, refusing = set_up(name), serve(StandIn(ca.leaf()))
    refusing.always(Reply.json({}, 403))
    trial.plugin.env["ARGOCD_K8S_AUTH_GCP_IAM_CREDENTIALS_ENDPOINT"] = refusing.url
    return trial


def run(trial, inputs, **options):
    inputs.write_files()
    return trial.plugin(*inputs.args, "--output", "json", env=inputs.env, **options)


def source(result):
    return result.succeeded().json["source"]


class FilledCache:
    """The cache after one login. Each later run finds it as that login left it."""

    def __init__(self, trial, inputs, **options):
        self.trial = trial
        assert source(run(trial, inputs, **options)) == "fresh"
        self.inputs = inputs.reread()
        self.entries = {path: path.read_bytes() for path in trial.plugin.cache.rglob("*.json")}
        trial.plugin.env.update(manifests.exec_info(interactive=False))  # nobody signs in again

    def serves(self, inputs, **options):
        for path, content in self.entries.items():
            path.write_bytes(content)
        servers = self.trial.login.servers
        before = sum(len(server.requests) for server in servers)
        result = run(self.trial, inputs, **options)
        if result.code != 0:
            result.failed(result.code, "error[2")
            return False
        if source(result) != "fresh":
            return True
        assert not servers or sum(len(server.requests) for server in servers) > before
        return False


def matters(trial, what):
    return not any(what in names for logins, names in HARMLESS
                   if re.fullmatch(logins, trial.name))


@pytest.mark.parametrize("name", NOT_CACHED)
def test_a_login_with_nothing_to_save_is_not_cached(trial):
    inputs = Inputs.of(trial)
    assert not FilledCache(trial, inputs).serves(inputs)
    assert source(run(trial, inputs)) == "fresh"


@pytest.mark.parametrize("name", CACHED)
def test_the_same_inputs_hit_and_any_changed_one_misses(trial):
    cache = FilledCache(trial, Inputs.of(trial))
    inputs = cache.inputs
    assert cache.serves(inputs)

    added = [(flag, replace(inputs, args=(*inputs.args, flag, value)))
             for flag, value in OPTIONAL_FLAGS[inputs.args[0]].items() if flag not in inputs.args]
    ignored = [what for what, changed in (*inputs.changes(), *added)
               if matters(trial, what) and cache.serves(changed)]
    assert not ignored, "the cached token came back although these had changed"
    assert cache.serves(inputs)


def test_each_login_with_a_password_and_no_other_has_a_slow_name(set_up):
    def is_slow(name):
        trial = set_up(name)
        return "named with scrypt" in trial.start("--verbose").wait().succeeded().stderr

    assert {name for name in CACHED if is_slow(name)} == {
        "azure/ropc", "oidc/password", "oidc/secret", "argocd/password_variable",
        "argocd/password_file", "argocd/password_from_secret", "argocd/service_proxy"}


@pytest.mark.parametrize("name", CACHED)
def test_a_relative_path_is_another_file_in_another_folder(trial):
    absolute = Inputs.of(trial)
    here, there = trial.plugin.tmp / "here", trial.plugin.tmp / "there"
    inputs, named = absolute, []
    for path in absolute.files:
        if (relative := inputs.replacing(str(path), f"./{path.name}")) != inputs:
            inputs = relative
            named.append(path)
    for folder in (here, there):
        folder.mkdir()
        for path in named:
            (folder / path.name).write_text(inputs.files[path])
            (folder / path.name).chmod(path.stat().st_mode)
    cache = FilledCache(trial, inputs, cwd=here)
    inputs = cache.inputs
    assert cache.serves(inputs, cwd=here)

    ignored = []
    for path in named:
        text = inputs.files[path]
        # The same claims under the signature of another key.
        forged = [("signature", each) for each in forgeries(text)]
        for what, changed in (*other_contents(text), *forged):
            (there / path.name).write_text(changed)
            if matters(trial, what) and cache.serves(inputs, cwd=there):
                ignored.append(f"{path.name} {what}")
        (there / path.name).write_text(text)
    assert not ignored, "the other folder's token came back although these differ"
