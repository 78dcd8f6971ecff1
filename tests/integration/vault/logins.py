"""Working set-ups of the `vault` command; see support.logins."""

from standins.vault import ENGINE_PATH, IDENTITY_PATH, ROLE, Vault
from support.logins import Login


def kubernetes(stage):
    vault = stage.serve(Vault(stage.ca.leaf()))
    token = vault.issuer.mint("system:serviceaccount:argocd:argocd-server", "vault")
    (stage.tmp_path / "token").write_text(token)
    return Login(["vault", "--vault-role", ROLE, "--vault-path", ENGINE_PATH,
                  "--vault-kubernetes-namespace", "apps", "--vault-cluster-role-binding"],
                 {"VAULT_ADDR": vault.url, "ARGOCD_K8S_AUTH_SERVICE_ACCOUNT_DIR": stage.tmp_path},
                 [vault], [token, vault.token])


def approle(stage):
    vault = stage.serve(Vault(stage.ca.leaf()))
    file = stage.tmp_path / "secret-id"
    file.write_text(vault.secret_id + "\n")
    return Login(["vault", "--vault-auth", "approle", "--vault-secret-id-file", file,
                  "--vault-path", IDENTITY_PATH],
                 {"VAULT_ADDR": vault.url, "VAULT_ROLE_ID": vault.role_id}, [vault],
                 [vault.role_id, vault.secret_id, vault.token])


def token(stage):
    vault = stage.serve(Vault(stage.ca.leaf()))
    return Login(["vault", "--vault-addr", vault.url, "--vault-path", ENGINE_PATH],
                 {"VAULT_TOKEN": vault.token, "VAULT_NAMESPACE": "team",
                  "VAULT_CACERT": stage.ca.write(stage.tmp_path / "vault-ca.pem")}, [vault],
                 [vault.token])


LOGINS = {recipe.__name__: recipe for recipe in (kubernetes, approle, token)}
