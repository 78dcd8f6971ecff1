"""`generate` from flags, checked by `doctor`, the real API server, kubectl and OpenTofu."""

import json
import re

import pytest

from support import manifests

SERVER = ["--server", manifests.SERVER]
ROLE = "arn:aws:iam::123456789012:role/argocd"
ACCOUNT = "argocd@project.iam.gserviceaccount.com"
CLOUDS = {
    "azure": (["--client-id", "c", "-t", "t", "--login", "spn", "--legacy"], ["--legacy"],
              {"AAD_LOGIN_METHOD": "spn", "AZURE_CLIENT_ID": "c", "AZURE_TENANT_ID": "t"}),
    "aws": (["--cluster-name", "prod", "--role-arn", ROLE, "--profile", "p", "--region=eu-west-1"],
            ["--cluster-name", "prod", "--role-arn", ROLE, "--profile", "p"],
            {"AWS_REGION": "eu-west-1"}),
    "gcp": (["--credentials-file", "/key.json", "--impersonate-service-account", ACCOUNT],
            ["--impersonate-service-account", ACCOUNT],
            {"GOOGLE_APPLICATION_CREDENTIALS": "/key.json"}),
}
ODD_TEXTS = ['a "b" \\ \\n', "${x} $${x} $$${x} %{ if } %%{y} $%{", "two\nlines\r\t\x01", " 0123",
             "null", "#: {é} \u2028 🙂", "<&>", "", "a \x7f\x85 \x9f"]
ODD_ENV = {"for": "x", **{f"ODD_{'X' * index}": text for index, text in enumerate(ODD_TEXTS)}}
ODD_FLAGS = [f"--exec-env={name}={text}" for name, text in ODD_ENV.items()]


@pytest.mark.parametrize("cloud", CLOUDS)
def test_each_cloud_s_flags_become_its_stanza(secret_config, ca, ca_file, cloud):
    flags, args, env = CLOUDS[cloud]
    config = secret_config(cloud, *SERVER, "--certificate-authority", ca_file, *flags,
                           env={"AZURE_CLIENT_ID": "ambient", "AWS_PROFILE": "ambient"})
    assert config == manifests.exec_config(env, [cloud, *args],
                                           tlsClientConfig={"caData": manifests.b64(ca.pem)})


@pytest.mark.parametrize("form", ["yaml", "json"])
@pytest.mark.parametrize("cloud", CLOUDS)
def test_the_output_passes_lint(plugin, ca_file, tmp_path, cloud, form):
    for target, flag in (("secret", "--cluster-secret"), ("kubeconfig", "--kubeconfig")):
        written = plugin("generate", target, cloud, *SERVER, *CLOUDS[cloud][0], "-o", form,
                         "--certificate-authority", ca_file, "--output-file", tmp_path / target)
        assert written.succeeded().stdout == "" and "warning" not in written.stderr
        assert (tmp_path / target).stat().st_mode & 0o777 == 0o600
        plugin("doctor", "--lint", "--strict", flag, tmp_path / target).succeeded()


def test_the_api_server_stores_a_secret_that_logs_in(plugin, peer, cluster, tmp_path):
    workload = cluster.workload(tmp_path / "token")
    name = "arn:aws:eks:Prod/Ü ${x}"
    text = plugin("generate", "secret", "azure", "--server", cluster.url, "--name", name,
                  "--certificate-authority-data", manifests.b64(cluster.ca.pem),
                  "--client-id", workload.client_id, "-n", cluster.namespace("generated"),
                  "--label", "example.test/tier=1", "--project", "platform",
                  "--namespaces", "a,b", "--cluster-resources", *ODD_FLAGS).succeeded().stdout
    stored = plugin.run(peer("kubectl"), "--kubeconfig", cluster.admin_kubeconfig, "create",
                        "--validate=false", "-f", "-", "-o", "json", stdin=text).succeeded()
    assert stored.json["metadata"]["labels"] == {"example.test/tier": "1",
                                                 "argocd.argoproj.io/secret-type": "cluster"}
    for key, value in {"name": name, "project": "platform", "namespaces": "a,b",
                       "clusterResources": "true"}.items():
        assert stored.json["data"][key] == manifests.b64(value)
    token = plugin("--cluster-secret", "-", stdin=stored.stdout,
                   env={**workload.env, "AZURE_CLIENT_ID": None}).token
    assert cluster.whoami(token) == workload.client_id


@pytest.mark.parametrize("form", ["yaml", "json"])
def test_kubectl_logs_in_with_the_kubeconfig(plugin, peer, cluster, tmp_path, form):
    workload = cluster.workload(tmp_path / "token")
    plugin("generate", "kubeconfig", "azure", "--server", cluster.url, "-o", form, "-n", "apps",
           "--certificate-authority", cluster.ca_file, "--tls-server-name", "cluster.example.test",
           "--client-id", workload.client_id, "--tenant-id", cluster.entra.tenant, *ODD_FLAGS,
           "--authority-host", cluster.entra.authority, "--federated-token-file",
           workload.token_file, "--output-file", tmp_path / "config").succeeded()

    def kubectl(*args):
        return plugin.run(peer("kubectl"), "--kubeconfig", tmp_path / "config", *args, "-o", "json"
                          ).succeeded().json

    assert kubectl("auth", "whoami")["status"]["userInfo"]["username"] == workload.client_id
    seen = kubectl("config", "view")
    assert seen["contexts"][0]["context"]["namespace"] == "apps"
    variables = {each["name"]: each["value"] for each in seen["users"][0]["user"]["exec"]["env"]}
    assert variables.items() >= ODD_ENV.items()


def test_opentofu_reads_the_same_text_back(plugin, peer, generate, ca, ca_file):
    flags = ["aws", *SERVER, "--cluster-name", "prod", "--name", '1 "${var.x}"', *ODD_FLAGS,
             "--certificate-authority", ca_file]
    outputs = ""
    for target in ("secret", "kubeconfig"):
        text = plugin("generate", target, *flags, "-o", "terraform").succeeded().stdout
        assert plugin.run(peer("tofu"), "fmt", "-", stdin=text).succeeded().stdout == text
        # The kubernetes provider would need a download, so its blocks are read as plain values.
        body = re.sub(r"(?m)^  (metadata|exec) \{", r"  \1 = {", text.partition("\n")[2])
        outputs += f'output "{target}" {{\nvalue = {{\n{body}}}\n'
    (plugin.home / "main.tf").write_text(outputs, encoding="utf-8")
    plugin.run(peer("tofu"), "apply", "-auto-approve").succeeded()
    state = json.loads((plugin.home / "terraform.tfstate").read_bytes())["outputs"]

    _, manifest = generate("secret", *flags)
    secret = state["secret"]["value"]
    assert json.loads(secret["data"].pop("config")) == json.loads(
        manifest["stringData"].pop("config"))
    assert secret == {"metadata": manifest["metadata"], "data": manifest["stringData"]}
    assert state["kubeconfig"]["value"] == {
        "host": manifests.SERVER, "cluster_ca_certificate": ca.pem.decode(),
        "exec": {"api_version": manifests.V1BETA1, "command": "argocd-k8s-auth",
                 "args": ["aws", "--cluster-name", "prod"], "env": ODD_ENV}}


def test_no_secret_is_written_unless_asked_for(plugin, ca, tmp_path):
    flags = ["secret", "azure", *SERVER, "-l", "spn", "--client-secret", "hidden-1",
             "--exec-env", "AZURE_CLIENT_CERTIFICATE_PASSWORD=hidden-2",
             "--proxy-url", "http://user:hidden-3@proxy.example.test",
             "--certificate-authority", ca.write_with_key(tmp_path / "ca-and-key.pem")]
    plain = plugin("generate", *flags).failed(22, "proxy", "--include-secrets")
    plugin("generate", *flags, "--proxy-url=").failed(
        22, "--client-secret", "AZURE_CLIENT_CERTIFICATE_PASSWORD", "--include-secrets")
    assert "hidden" not in plain.stdout + plain.stderr
    full = plugin("generate", *flags, "--include-secrets").succeeded()
    assert full.stdout.count("hidden") == 3 and "hidden" not in full.stderr
    assert f'"{manifests.b64(ca.pem)}"' in full.stdout


def test_clusters_with_similar_names_get_different_secrets(generate):
    names = [generate("secret", "gcp", *SERVER, "--name", name)[1]["metadata"]["name"]
             for name in ("prod-1", "Prod_1", "prod 1", "集群", "x" * 300)]
    assert names[0] == "prod-1" and len(set(names)) == len(names)
    assert all(re.fullmatch(r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?", name) for name in names)


@pytest.mark.parametrize("args, code, cause", [
    ([], 1, "secret|kubeconfig"),
    (["secret", "ibm"], 1, "azure|aws|gcp"),
    (["secret", "aws", *SERVER, "--tenant-id", "t"], 1, "aws has no --tenant-id"),
    (["kubeconfig", "gcp", *SERVER, "--project", "p"], 1, "only for `generate secret`"),
    (["secret", "azure"], 21, "--context"),
    (["secret", *SERVER], 21, "name a login"),
    (["secret", "aws", *SERVER], 21, "--cluster-name"),
    (["secret", "jwt", *SERVER], 21, "--identity-from"),
    (["secret", "jwt", *SERVER, "--identity-from", "azure"], 21, "--identity-audience"),
    (["secret", "vault", *SERVER, "--vault-role", "argocd"], 21, "--vault-path"),
    (["kubeconfig", "oidc", *SERVER, "--oidc-client-id", "c"], 21, "--oidc-issuer-url"),
    (["secret", "gcp", "--server", "http://cluster"], 22, "https"),
    (["secret", "azure", *SERVER, "--client-id", "${var.id}"], 22, "client-id"),
    (["secret", "azure", *SERVER, "--login", "devicecode"], 22, "needs a person"),
    (["secret", "azure", *SERVER, "--exec-env", "AZURE_TENANT_ID=a/b"], 22, "AZURE_TENANT_ID"),
    (["secret", "gcp", *SERVER, "--exec-env", "no-sign"], 22, "NAME=VALUE"),
    (["secret", "gcp", *SERVER, "--label", "a=b c"], 22, "KEY=VALUE"),
    (["secret", "gcp", *SERVER, "--secret-name", "Upper"], 22, "lower-case"),
    (["secret", "gcp", *SERVER, "--name", "\udcff"], 22, "UTF-8"),
    (["secret", "gcp", *SERVER, "--certificate-authority-data", "bm8="], 22, "no PEM certificate"),
    (["secret", "gcp", *SERVER, "--certificate-authority", "absent"], 23, "absent"),
])
def test_what_could_not_work_is_refused(plugin, args, code, cause):
    plugin("generate", *args).failed(code, cause)
