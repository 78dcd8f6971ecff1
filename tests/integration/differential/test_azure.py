"""`azure` and `get-token`, against Argo CD's own plugin and kubelogin."""

from integration.differential import table
from integration.differential.table import Case
from standins import jwt
from standins.entra import PUBLIC_HOST, Entra
from standins.proxy import Proxy
from standins.workload import Workload


class World:
    def __init__(self, stage):
        self.entra = stage.serve(Entra(stage.ca.leaf(PUBLIC_HOST), name=PUBLIC_HOST))
        self.pod = Workload(self.entra, stage.tmp_path / "token")
        self.args = ["azure"]
        self.env = {"HTTPS_PROXY": stage.serve(Proxy({PUBLIC_HOST: self.entra})).url}

    def identify(self, token):
        claims = jwt.verify(token, self.entra.key.public_key())
        return {self.pod.client_id: "pod"}.get(claims["appid"])


CASES = [
    Case("the variables of the webhook", lambda world: world.env.update(world.pod.env), "pod"),
]

test_case = table.tests(World, CASES)
