"""What the Azure cases are set in. Each `use_` method lays one set-up over `env`."""

import json
import time

from integration.azure.helpers import GET_TOKEN, PASSWORD, SECRET, Tool, rsa_certificate
from standins import azure_hosts, jwt
from standins.entra import AKS_SERVER_ID, PUBLIC_HOST, TENANT
from standins.entra_people import AKS_CLIENT_ID, Browser, PeopleEntra
from standins.proxy import Proxy
from standins.workload import Workload

GOVERNMENT_HOST = "login.microsoftonline.us"
CHINA_HOST = "login.chinacloudapi.cn"
PRIVATE_HOST = "login.example.test"
# The variables for an id and a secret. Argo CD 2.12 reads only the first pair.
AAD = ("AAD_SERVICE_PRINCIPAL_CLIENT_ID", "AAD_SERVICE_PRINCIPAL_CLIENT_SECRET")
AZURE = ("AZURE_CLIENT_ID", "AZURE_CLIENT_SECRET")


class World:
    def __init__(self, stage):
        self.stage, self.proxy = stage, stage.serve(Proxy({}))
        self.names = {azure_hosts.SYSTEM_IDENTITY: "host", azure_hosts.USER_IDENTITY: "assigned"}
        self.entra = self.cloud(PUBLIC_HOST)
        # Always set, because without it the peers would ask the real metadata address.
        self.host = stage.serve(azure_hosts.MachineLearning())
        self.args = ["azure"]
        self.env = {"HTTPS_PROXY": self.proxy.url, "AZURE_TENANT_ID": TENANT,
                    "MSI_ENDPOINT": self.host.endpoint, "MSI_SECRET": self.host.secret,
                    "DEFAULT_IDENTITY_CLIENT_ID": azure_hosts.SYSTEM_IDENTITY}

    def identify(self, token):
        try:
            claims = jwt.verify(token, self.entra.key.public_key())
        except jwt.InvalidToken:
            return None
        if claims["aud"] != AKS_SERVER_ID:
            return None
        return claims["upn"].partition("@")[0] if "upn" in claims else self.names[claims["appid"]]

    def cloud(self, host):
        """The Entra at this host. Each one knows only its own applications."""
        if host not in self.proxy.routes:
            entra = PeopleEntra(self.stage.ca.leaf(host), name=host)
            self.proxy.routes[host] = self.stage.serve(entra)
        return self.proxy.routes[host]

    def write(self, name, content):
        path = self.stage.tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def set(self, **variables):
        self.env.update(variables)
        return self

    def get_token(self, *args):
        self.args = [*GET_TOKEN, *args]
        return self

    def use_webhook(self, host=PUBLIC_HOST):
        self.pod = Workload(self.cloud(host), self.stage.tmp_path / "token")
        self.names[self.pod.client_id] = "pod"
        return self.set(**self.pod.env)

    def use_secret(self, variables=AAD, name="principal", host=PUBLIC_HOST):
        secret = f"{name} {SECRET}"
        client_id = self.cloud(host).with_secret(secret)
        self.names[client_id] = name
        return self.set(AAD_LOGIN_METHOD="spn", **dict(zip(variables, (client_id, secret))))

    def use_certificate(self, name, encode):
        """`encode(leaf)` gives the content of the file."""
        leaf = rsa_certificate(self.stage.ca)
        client_id = self.entra.with_certificate(leaf)
        self.names[client_id] = "principal"
        return self.set(AAD_LOGIN_METHOD="spn", AAD_SERVICE_PRINCIPAL_CLIENT_ID=client_id,
                        AAD_SERVICE_PRINCIPAL_CLIENT_CERTIFICATE=self.write(name, encode(leaf)))

    def use_msi(self):
        return self.set(AAD_LOGIN_METHOD="msi")

    def use_password(self, host=PUBLIC_HOST):
        self.cloud(host).passwords.update({"first@example.test": PASSWORD,
                                           "second@example.test": PASSWORD[::-1]})
        return self.set(AAD_LOGIN_METHOD="ropc", AAD_SERVICE_PRINCIPAL_CLIENT_ID=AKS_CLIENT_ID,
                        AAD_USER_PRINCIPAL_NAME="first@example.test",
                        AAD_USER_PRINCIPAL_PASSWORD=PASSWORD)

    def use_prompt(self, method):
        self.stage.serve(Browser(self.entra, self.stage.plugin.bin))
        return self.set(AAD_LOGIN_METHOD=method, AAD_SERVICE_PRINCIPAL_CLIENT_ID=AKS_CLIENT_ID)

    def use_tool(self, name="az"):
        self.tool = Tool(self.stage.plugin, name)
        if name == "az":  # Argo CD 2.12 reads only the local time
            self.tool.prints(accessToken=self.tool.token, expiresOn=time.strftime(
                "%Y-%m-%d %H:%M:%S.000000", time.localtime(self.tool.expiry)))
        return self.set(AAD_LOGIN_METHOD={"az": "azurecli", "azd": "azd"}[name])

    def use_azure_stack(self, endpoint=f"https://{PRIVATE_HOST}/"):
        description = json.dumps({"name": "AzureStackCloud", "activeDirectoryEndpoint": endpoint})
        return self.set(AAD_ENVIRONMENT_NAME="AzureStackCloud",
                        AZURE_ENVIRONMENT_FILEPATH=self.write("cloud.json", description))


def steps(*arrangements, **variables):
    """An arrangement that applies each of these in turn, and then sets the variables."""
    def arrange(world):
        for each in arrangements:
            each(world)
        world.set(**variables)
    return arrange


def step(method, *args, **options):
    """An arrangement that calls one of World's methods."""
    return lambda world: method(world, *args, **options)
