"""`azure`, where Argo CD 2.12 reads other variables than 3.4 does."""

import subprocess
import tempfile
from pathlib import Path

import pytest

from integration.azure.helpers import PASSWORD
from integration.differential import table
from integration.differential.azure_world import (AAD, AZURE, GOVERNMENT_HOST, PRIVATE_HOST, World,
                                                  step, steps)
from integration.differential.table import FAILS, Case
from standins.azure_hosts import USER_IDENTITY
from support.logins import Stage

POD, SPN, MSI, ROPC = World.use_webhook, World.use_secret, World.use_msi, World.use_password
GOVERNMENT = {"AAD_ENVIRONMENT_NAME": "AzureUSGovernmentCloud"}
OVERRIDDEN = "`AZURE_*` variables that 2.12 ignores"
OTHER_CLOUD = "A credential for another cloud"


def old_pfx(leaf):
    """With no password, and with the old ciphers, which alone the peers read."""
    with tempfile.TemporaryDirectory() as folder:
        return subprocess.run(["openssl", "pkcs12", "-export", "-legacy", "-passout", "pass:",
                               "-in", leaf.write_with_key(Path(folder, "client.pem"))],
                              capture_output=True, check=True).stdout


def certificate_of_two_applications(world):
    def register_again(leaf):
        client_id = world.entra.with_certificate(leaf)
        world.names[client_id] = "other"
        world.set(AZURE_CLIENT_ID=client_id)
        return old_pfx(leaf)
    world.use_certificate("client.pfx", register_again)


ANOTHER_IDENTITY = [
    Case("two service principals", steps(SPN, step(SPN, AZURE, "other")), "other", "principal",
         says="AZURE_CLIENT_ID overrides AAD_SERVICE_PRINCIPAL_CLIENT_ID", listed=OVERRIDDEN),
    Case("msi with AZURE_CLIENT_ID", steps(MSI, AZURE_CLIENT_ID=USER_IDENTITY), "assigned", "host",
         says="would use the host's own", listed=OVERRIDDEN),
    Case("msi with an empty AZURE_CLIENT_ID",
         steps(MSI, AZURE_CLIENT_ID="", AAD_SERVICE_PRINCIPAL_CLIENT_ID=USER_IDENTITY), "host",
         "assigned", says="AZURE_CLIENT_ID overrides", listed=OVERRIDDEN),
    Case("a certificate that two applications accept", certificate_of_two_applications, "other",
         "principal", ours="principal", says="AZURE_CLIENT_ID differs",
         listed="A service principal's own id"),
]

CASES = [
    *ANOTHER_IDENTITY,

    Case("a secret in the older variables", SPN, "principal"),
    Case("a secret in the newer variables", step(SPN, AZURE), "principal", FAILS),
    Case("a secret in the pod of a webhook", steps(POD, SPN), FAILS, "principal",
         says="AZURE_CLIENT_ID differs"),
    Case("a secret that an empty variable hides", steps(SPN, AZURE_CLIENT_SECRET=""), FAILS,
         "principal"),
    Case("a secret that a wrong one overrides", steps(SPN, AZURE_CLIENT_SECRET="wrong"), FAILS,
         "principal", ours=FAILS, code=27, says="AZURE_CLIENT_SECRET overrides", listed=OVERRIDDEN),
    Case("a newer id with an older secret", step(SPN, (AZURE[0], AAD[1])), "principal", FAILS),
    Case("a PKCS#12 file beside another principal",
         steps(step(SPN, AZURE, "other"), step(World.use_certificate, "client.pfx", old_pfx)),
         FAILS, "principal"),
    Case("a PKCS#12 file with a password that it does not need",
         steps(step(World.use_certificate, "client.pfx", old_pfx),
               AZURE_CLIENT_CERTIFICATE_PASSWORD="unused"),
         FAILS, "principal", ours=FAILS, code=23, listed=OVERRIDDEN),
    Case("a region that cannot be reached",
         steps(POD, AZURE_REGIONAL_AUTHORITY_NAME="westeurope"), FAILS, "pod", ours=FAILS, code=24,
         listed=OVERRIDDEN),

    Case("msi with the older id", steps(MSI, AAD_SERVICE_PRINCIPAL_CLIENT_ID=USER_IDENTITY),
         "assigned"),
    # To fall back would let a mistyped id log in as the host.
    Case("msi in the pod of a webhook", steps(POD, MSI), FAILS, "host", ours=FAILS, code=26,
         says='set AZURE_CLIENT_ID to ""', listed=OVERRIDDEN),

    Case("a password", ROPC, FAILS, "first"),
    Case("a password in the pod of a webhook", steps(POD, ROPC), FAILS, "first",
         says="AZURE_CLIENT_ID differs"),
    Case("two users", steps(ROPC, AZURE_USERNAME="second@example.test",
                            AZURE_PASSWORD=PASSWORD[::-1]),
         FAILS, "first", says="AZURE_USERNAME differs"),
    Case("a federated account",
         steps(ROPC, lambda world: world.entra.federated_accounts.add("first@example.test")), FAILS,
         "first", ours=FAILS, code=27, listed="A federated account under `ropc`"),

    Case("a government secret in a public pod",
         steps(POD, step(SPN, host=GOVERNMENT_HOST), **GOVERNMENT), FAILS, "principal",
         says="it is ignored"),
    Case("a government password in a public pod",
         steps(POD, step(ROPC, GOVERNMENT_HOST), **GOVERNMENT), FAILS, "first"),
    Case("a public secret that is labelled as the government's",
         steps(POD, SPN, AZURE_CLIENT_ID=None, **GOVERNMENT), "principal", FAILS, ours=FAILS,
         code=24, listed=OTHER_CLOUD),
    Case("a newer public secret that is labelled as the government's",
         steps(POD, step(SPN, AZURE), **GOVERNMENT), "principal", FAILS, says="it is used"),
    Case("a public secret in a government pod", steps(step(POD, GOVERNMENT_HOST), SPN), FAILS,
         "principal", ours=FAILS, code=26, listed=OVERRIDDEN),
    Case("Azure Stack in a public pod",
         steps(POD, step(SPN, host=PRIVATE_HOST), World.use_azure_stack), FAILS, "principal"),
    Case("a public secret that is labelled as Azure Stack's", steps(SPN, World.use_azure_stack),
         "principal", FAILS, ours=FAILS, code=24, listed=OTHER_CLOUD),
    Case("an Azure Stack file with no https endpoint",
         steps(step(SPN, host=PRIVATE_HOST), step(World.use_azure_stack, "ftp://example.test")),
         FAILS, code=23, says="no https URL"),
]

test_case = table.tests(World, CASES)


@pytest.fixture
def world(plugin, ca, tmp_path, serve):
    return World(Stage(plugin, ca, tmp_path, serve))


@pytest.mark.parametrize("case", ANOTHER_IDENTITY, ids=lambda case: case.name)
def test_doctor_points_out_another_identity(case, world, plugin):
    case.arrange(world)
    report = plugin("doctor", "azure", env=world.env).succeeded()
    assert case.says in " ".join(report.stdout.split())


@pytest.mark.parametrize("arrange", [
    SPN, step(SPN, AZURE), steps(POD, MSI, AZURE_CLIENT_ID=""),
    steps(MSI, AZURE_CLIENT_ID=USER_IDENTITY, AAD_SERVICE_PRINCIPAL_CLIENT_ID=USER_IDENTITY)])
def test_variables_that_agree_bring_no_warning(arrange, world, plugin):
    arrange(world)
    result = plugin("azure", env=world.env)
    assert world.identify(result.token) and result.stderr == ""


@pytest.mark.parametrize("arrange", [steps(step(SPN, host=GOVERNMENT_HOST), **GOVERNMENT),
                                     steps(step(SPN, host=PRIVATE_HOST), World.use_azure_stack)])
def test_another_clouds_secret_never_reaches_the_public_one(arrange, world, plugin):
    arrange(world.use_webhook())
    assert world.identify(plugin("azure", env=world.env).token)
    assert not world.entra.requests
