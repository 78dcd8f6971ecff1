"""Google's stand-ins, as a table's world."""

from integration.gcp.cloud import Cloud
from standins.server import Reply
from standins.workload import CONTROLLER

VARIABLE = "GOOGLE_APPLICATION_CREDENTIALS"
GCLOUD_FILE = "home/.config/gcloud/application_default_credentials.json"

# Subjects in docs/differences.md that both tables cite.
ODD_REPLY = "An irregular Google token reply"
REDIRECT = "A redirect"


class World(Cloud):
    """The metadata server is always there, so a credential that is passed over shows as `node`."""

    def __init__(self, stage):
        super().__init__(stage)
        self.server = self.metadata()
        self.args = ["gcp"]
        self.env = {"GCE_METADATA_HOST": self.server.address}

    def identify(self, token):
        user = self.directory.gke_user(token)
        if user == self.provider.principal(CONTROLLER):
            return "federated"
        if user and ":assumed-role/" in user:
            return "aws " + user.split("/")[-2]
        return user and user.rpartition("/")[2].partition("@")[0]

    def use(self, credential, **env):
        path = self.write(credential)
        self.env.update({VARIABLE: path, **env})
        return path

    def behind_public_names(self, credential):
        self.use(credential, HTTPS_PROXY=self.public_names().url)


def rewritten(change):
    """A fault that answers with what `change` makes of the right reply's JSON text."""
    def answer(server, request):
        reply = server.handle(request)
        return Reply(reply.status, change(reply.body), reply.headers)
    return answer


def without_lifetime(text):
    return text.replace('"expires_in"', '"unknown"')
