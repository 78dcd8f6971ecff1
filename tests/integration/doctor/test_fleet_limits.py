"""Each limit on what `doctor` reads ends in a refusal that names it."""

import itertools
import json

import pytest

from standins.server import Reply
from support import manifests

ALIASES = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{level}: &a{level} [{', '.join([f'*a{level - 1}'] * 9)}]\n" for level in range(1, 5))


@pytest.mark.parametrize("files", [1, 3])
def test_the_limit_of_clusters_counts_every_file(clinic, plugin, files):
    text = json.dumps({"kind": "List", "items": [{"bearerToken": "t"}] * (20_001 // files)})
    for n in range(files):
        path = clinic.file(f"repo/{n}.json", text)
    plugin("doctor", "--lint", path.parent).failed(22, "limit of 20000 clusters")


def test_folders_that_are_nested_too_deep(clinic, plugin):
    clinic.save(clinic.azure(), name="repo/" + "a/" * 65 + "prod.yaml")
    plugin("doctor", "--lint", clinic.folder / "repo").failed(22, "64 levels")


def test_the_documents_after_a_syntax_error_share_the_file_s_limit(clinic):
    path = clinic.save("a: b: c\n", *[ALIASES] * 2000, clinic.azure())
    assert "limit of 1000000" in str(clinic.report("--lint", path).clusters[-1])


def test_a_config_gets_no_more_values_than_its_text_has_room_for(clinic):
    config = f"{ALIASES}bearerToken: a-token\n"
    report = clinic.examine(manifests.cluster_secret(config), "--lint")
    report.names("source", 22, "not valid JSON").lacks("it is YAML")


def test_too_many_env_files_or_variables_in_one(clinic, plugin):
    small, large = clinic.file("small.env", "A=1\n"), clinic.file("large.env", "A=1\n" * 10_001)
    plugin("azure", *["--env-file", small] * 17).failed(22, "limit of 16")
    plugin("azure", "--env-file", large).failed(22, "limit of 10000 variables")


def test_too_long_a_selector(clinic, plugin):
    plugin("doctor", "--lint", clinic.save(clinic.azure()), "--selector", "!a," * 2000 + "!a"
           ).failed(22, "limit of 4096")


@pytest.mark.parametrize("args, env", [(["azure"] + ["-v"] * 1000, {}),
                                       (["azure"], {f"V{n}": "" for n in range(1001)})])
def test_too_many_items_in_args_or_env(clinic, plugin, args, env):
    secret = clinic.save(manifests.cluster_secret(manifests.exec_config(env, args)))
    context = clinic.save(manifests.kubeconfig(manifests.exec_user(env, args)), name="config")
    clinic.report("--lint", secret).names("source", 22, "limit of 1000 items")
    plugin("--cluster-secret", secret).failed(22, "limit of 1000 items")
    plugin("--kubeconfig", context).failed(22, "limit of 1000 items")


def test_a_value_past_what_a_secret_holds_is_not_read(clinic, plugin):
    secret = clinic.azure()
    secret["stringData"]["namespaces"] = "a," * 2**20
    path = clinic.file("secret.json", json.dumps(secret))
    plugin("--cluster-secret", path).failed(22, "over 1 MiB")


def test_a_list_that_never_ends(clinic):
    pages = itertools.count()
    clinic.api.handle = lambda request: Reply.json(
        {"items": [], "metadata": {"continue": f"page-{next(pages)}"}})
    hub = clinic.save(manifests.kubeconfig({"token": "a-token"}, server=clinic.api.url,
                                           ca_pem=clinic.ca.pem), name="hub.yaml")
    clinic.report("--in-cluster", "--kubeconfig", hub).names("source", 28, "1000 pages")
