"""One working set-up for each Azure login; see support.logins."""

from integration.azure.helpers import (PASSWORD, POP, SECRET, Tool, flags_for, rsa_certificate,
                                       variables_for)
from standins import azure_hosts, pki
from standins.azure_jobs import GitHub, Pipelines
from standins.entra_people import AKS_CLIENT_ID, Browser, PeopleEntra
from standins.workload import Workload
from support.logins import Login

BINDING_AUDIENCE = "api://AKSIdentityBinding"
BINDING_NAME = "identity-binding.example.test"


def _entra(stage):
    return stage.serve(PeopleEntra(stage.ca.leaf()))


def _login(method, *more):
    return ["azure", "--login", method, *more]


def token_file(stage):
    entra = _entra(stage)
    workload = Workload(entra, stage.tmp_path / "token")
    return Login(_login("workloadidentity"), workload.env, [entra], [workload.rotate()])


def identity_binding(stage):
    cluster_ca = pki.root("Cluster Root")
    proxy = stage.serve(PeopleEntra(cluster_ca.leaf(BINDING_NAME)))
    workload = Workload(proxy, stage.tmp_path / "token")
    proxy.federate(workload.issuer, workload.subject, workload.client_id, BINDING_AUDIENCE)
    env = {**workload.env, "AZURE_AUTHORITY_HOST": _entra(stage).authority,
           "AZURE_KUBERNETES_TOKEN_PROXY": proxy.url, "AZURE_KUBERNETES_SNI_NAME": BINDING_NAME,
           "AZURE_KUBERNETES_CA_FILE": cluster_ca.write(stage.tmp_path / "cluster-ca.pem")}
    return Login(_login("workloadidentity"), env, [proxy], [workload.rotate(aud=BINDING_AUDIENCE)])


def github(stage):
    entra = _entra(stage)
    job = stage.serve(GitHub(stage.ca.leaf(), entra))
    return Login(_login("workloadidentity"), {**variables_for(entra, job.client_id), **job.env},
                 [job, entra], [job.credential])


def pipelines(stage):
    entra = _entra(stage)
    job = stage.serve(Pipelines(stage.ca.leaf(), entra))
    env = {**job.env, "AZURESUBSCRIPTION_CLIENT_ID": job.client_id,
           "AZURESUBSCRIPTION_TENANT_ID": entra.tenant,
           "AZURESUBSCRIPTION_SERVICE_CONNECTION_ID": job.connection_id}
    return Login(_login("azurepipelines", "--authority-host", entra.authority), env, [job, entra],
                 [job.credential])


def secret(*more):
    def recipe(stage):
        entra = _entra(stage)
        return Login(_login("spn", *flags_for(entra, entra.with_secret(SECRET)), *more),
                     {"AZURE_CLIENT_SECRET": SECRET}, [entra], [SECRET])
    return recipe


def certificate(*more):
    def recipe(stage):
        entra, leaf = _entra(stage), rsa_certificate(stage.ca)
        env = {"AZURE_CLIENT_CERTIFICATE_PATH": leaf.write_with_key(stage.tmp_path / "client.pem")}
        return Login(_login("spn", *flags_for(entra, entra.with_certificate(leaf)), *more), env,
                     [entra], [pki.key_pem(leaf.key).decode().splitlines()[10]])
    return recipe


def host(kind):
    def recipe(stage):
        server = stage.serve(kind(stage.ca.leaf()) if kind is azure_hosts.ServiceFabric else kind())
        return Login(_login("msi"), server.env, [server],
                     [server.secret] if server.secret_header else [])
    return recipe


def tool(method, name):
    def recipe(stage):
        fake = Tool(stage.plugin, name)
        return Login(_login(method), {}, secrets=[fake.token], helper=fake.program)
    return recipe


def password(*more):
    def recipe(stage):
        entra = _entra(stage)
        entra.passwords[entra.person] = PASSWORD
        return Login(_login("ropc", *flags_for(entra, AKS_CLIENT_ID), *more),
                     {"AZURE_USERNAME": entra.person, "AZURE_PASSWORD": PASSWORD}, [entra],
                     [PASSWORD, entra.marker])
    return recipe


def prompt(method, *more):
    def recipe(stage):
        entra = _entra(stage)
        stage.serve(Browser(entra, stage.plugin.bin))
        return Login(_login(method, *flags_for(entra, AKS_CLIENT_ID), *more), {}, [entra],
                     [entra.marker])
    return recipe


LOGINS = {
    "token-file": token_file,
    "identity-binding": identity_binding,
    "github": github,
    "pipelines": pipelines,
    "secret": secret(),
    "secret-pop": secret(*POP),
    "secret-legacy": secret("--legacy"),
    "certificate": certificate(),
    "imds": host(azure_hosts.Imds),
    "app-service": host(azure_hosts.AppService),
    "service-fabric": host(azure_hosts.ServiceFabric),
    "azure-ml": host(azure_hosts.MachineLearning),
    "cloud-shell": host(azure_hosts.CloudShell),
    "azurecli": tool("azurecli", "az"),
    "azd": tool("azd", "azd"),
    "ropc": password(),
    "devicecode": prompt("devicecode"),
    "interactive": prompt("interactive"),
}
