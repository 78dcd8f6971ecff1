"""Setting up the real Vault for the real API server."""

import secrets

from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from integration.identity import sources


class Tenant:
    """A namespace of the cluster, and mounts and a policy of the same name in Vault.

    Each `…_login` sets up an auth method, and returns the arguments and variables that use it.
    """

    def __init__(self, vault, cluster, stage):
        self.vault, self.cluster, self.stage = vault, cluster, stage
        self.name = cluster.namespace(f"vault-{secrets.token_hex(4)}")
        self.path = f"{self.name}/creds/deployer"
        self.hub = sources.Hub(stage, cluster, self.name)
        self.connection = {"kubernetes_host": cluster.url, "disable_local_ca_jwt": True,
                           "kubernetes_ca_cert": cluster.ca.pem.decode()}
        vault.write(f"sys/mounts/{self.name}", type="kubernetes")
        self.configure_engine()
        self.engine_role(kubernetes_role_name="cluster-admin", kubernetes_role_type="ClusterRole")
        self.allow(f'path "{self.name}/creds/*" {{ capabilities = ["update"] }}\n'
                   'path "identity/oidc/token/*" { capabilities = ["read"] }')

    def allow(self, policy):
        self.vault.write(f"sys/policies/acl/{self.name}", policy=policy)

    def configure_engine(self, **changes):
        self.vault.write(f"{self.name}/config", **{
            **self.connection, "service_account_jwt": self.cluster.admin_token, **changes})

    def engine_role(self, **fields):
        self.vault.request("DELETE", f"{self.name}/roles/deployer")
        self.vault.write(f"{self.name}/roles/deployer", **{
            "allowed_kubernetes_namespaces": [self.name], "token_default_ttl": "1h", **fields})

    def identity_role(self, allowed=True):
        """Has `run` ask for an identity token, whose audience is the tenant's name."""
        self.vault.write("identity/oidc/config", issuer=self.vault.url)
        self.vault.write(f"identity/oidc/key/{self.name}",
                         allowed_client_ids=[self.name if allowed else "another"])
        self.vault.write(f"identity/oidc/role/{self.name}", key=self.name, client_id=self.name,
                         ttl="1h")
        self.path = f"identity/oidc/token/{self.name}"

    def _auth(self, kind, config, **role):
        mount = f"{self.name}-{kind}"
        self.vault.write(f"sys/auth/{mount}", type=kind)
        if config:
            self.vault.write(f"auth/{mount}/config", **config)
        self.vault.write(f"auth/{mount}/role/argocd", token_policies=[self.name], **role)
        return mount

    def kubernetes_login(self, **role):
        mount = self._auth(
            "kubernetes", {**self.connection, "token_reviewer_jwt": self.cluster.admin_token},
            **{"bound_service_account_names": ["controller", "deploy"],
               "bound_service_account_namespaces": [self.name], **role})
        return ["--vault-mount", mount, "--vault-role", "argocd"], self.hub.in_pod().env

    def own_account_login(self):
        args, env = self.kubernetes_login(audience="vault")
        self.hub.allow(self.hub.account())
        return [*args, "--vault-auth=kubernetes", "--identity-from=service-account:deploy"], env

    def jwt_login(self, source=None, config=None, **role):
        source = source or sources.github(self.stage, "vault")
        key = source.issuer.key.public_key().public_bytes(Encoding.PEM,
                                                          PublicFormat.SubjectPublicKeyInfo)
        mount = self._auth("jwt", {"jwt_validation_pubkeys": [key.decode()], **(config or {})},
                           **{"role_type": "jwt", "user_claim": "sub",
                              "bound_subject": source.subject, "bound_audiences": ["vault"],
                              **role})
        return ["--vault-mount", mount, "--vault-role", "argocd",
                "--identity-from", source.name], source.env

    def approle_login(self, **role):
        mount = self._auth("approle", None, **role)
        path = f"auth/{mount}/role/argocd"
        return ["--vault-auth", "approle", "--vault-mount", mount], {
            "VAULT_ROLE_ID": self.vault.read(f"{path}/role-id")["role_id"],
            "VAULT_SECRET_ID": self.vault.write(f"{path}/secret-id")["data"]["secret_id"]}

    def token_login(self, token_ttl="2h", **fields):
        reply = self.vault.write("auth/token/create", policies=[self.name], ttl=token_ttl, **fields)
        return [], {"VAULT_TOKEN": reply["auth"]["client_token"]}

    def command(self, login):
        return ["vault", "--vault-addr", self.vault.url, "--vault-path", self.path, *login[0]]

    def run(self, login, *args, **env):
        return self.stage.plugin(*self.command(login), *args, env={**login[1], **env})
