"""`aws`, against Argo CD's own."""

from integration.aws.cloud import COMMAND, Cloud
from integration.differential import table
from integration.differential.table import Case


class World(Cloud):
    def __init__(self, stage):
        super().__init__(stage)
        self.args = list(COMMAND)
        self.env = {"AWS_REGION": "us-east-1"}

    def identify(self, token):
        owner = self.eks.username(token)
        return owner and owner.rpartition("/")[2]


CASES = [
    Case("keys in variables", World.use_variables, "variables"),
]

test_case = table.tests(World, CASES)
