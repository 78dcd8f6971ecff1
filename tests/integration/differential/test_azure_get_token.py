"""`get-token`, against kubelogin."""

import pytest

from integration.azure.helpers import GET_TOKEN
from integration.differential import table
from integration.differential.azure_world import AZURE, PRIVATE_HOST, World, step, steps
from integration.differential.table import FAILS, NOT_RUN, Case
from standins.azure_hosts import USER_IDENTITY
from standins.entra import PUBLIC_HOST, TENANT, Refusal
from standins.server import Reply

POD = steps(World.use_webhook, AAD_LOGIN_METHOD="workloadidentity")
SPN, MSI = World.use_secret, World.use_msi
BROWSER = step(World.use_prompt, "interactive")
TERRAFORM = "`--use-azurerm-env-vars`"


def case(name, arrange, flags, kubelogin, **expected):
    return Case(name, steps(arrange, step(World.get_token, *flags)), NOT_RUN, kubelogin=kubelogin,
                **expected)


def private_authority(path):
    return steps(step(World.use_webhook, PRIVATE_HOST), AAD_LOGIN_METHOD="workloadidentity",
                 AZURE_AUTHORITY_HOST=f"https://{PRIVATE_HOST}/{path}")


def token_endpoint_elsewhere(world):
    def answer(entra, request):
        if request.path == "/elsewhere/v2.0/token":
            return Reply.json(entra.token(request))
        if request.method == "POST":
            return Reply(404)
        reply = entra.handle(request)
        return Reply(body=reply.body.replace(f"{TENANT}/oauth2/", "elsewhere/"),
                     headers=reply.headers)
    world.cloud(PRIVATE_HOST).always(answer)


def client_id_file(world):
    world.set(ARM_CLIENT_ID_FILE_PATH=world.write("id", USER_IDENTITY))


def logs_in_once(world):
    """The side under test runs once before its trial, and must keep what it gets."""
    plugin = world.stage.plugin
    plugin(*GET_TOKEN, env=world.env).succeeded()
    if not plugin.cache.exists() and not any(plugin.home.rglob("msal.cache*")):
        pytest.skip("kubelogin keeps nothing where the kernel's keyring is blocked")
    world.entra.person = "second@example.test"


def account_is_deleted(world):
    def answer(entra, request):
        if request.form.get("grant_type") == "refresh_token":
            return Refusal(50034, "The user account does not exist.", "invalid_grant").reply()
        return entra.handle(request)
    world.entra.lifetime = 30  # so short that kubelogin renews the token on the next run
    logs_in_once(world)
    world.set(ARGOCD_K8S_AUTH_CACHE_MAX_AGE="0s").entra.always(answer)


CASES = [
    case("an authority that ends in common",
         steps(POD, AZURE_AUTHORITY_HOST=f"https://{PUBLIC_HOST}/common/"), [], "pod"),
    case("a private authority that ends in organizations", private_authority("organizations/"),
         ["--disable-instance-discovery"], "pod"),
    case("a private authority with another path", private_authority("prefix/"),
         ["--disable-instance-discovery"], "pod", ours=FAILS, code=1,
         listed="A private authority"),
    case("a token endpoint that only discovery names",
         steps(private_authority(""), token_endpoint_elsewhere), ["--disable-instance-discovery"],
         "pod", ours=FAILS, code=1, listed="A private authority"),
    case("an unrendered cloud", SPN, ["-e", "{{ .Values.cloud }}"], "principal",
         ours=FAILS, code=1, says="an unrendered Helm template", listed="An unknown cloud name"),
    case("the authority's variable under spn", steps(SPN, AZURE_AUTHORITY_HOST="${HOST}"), [],
         "principal"),
    case("two service principals", steps(SPN, step(SPN, AZURE, "other")), [], "other"),
    case("a secret in the pod of a webhook", steps(POD, SPN), [], FAILS, code=1),
    case("an unrendered cache folder", POD, ["--cache-dir", "${HOME}/cache"], "pod"),
    case("an unrendered KUBECACHEDIR", steps(POD, KUBECACHEDIR="$HOME/cache"), [], "pod"),
    case("an empty cache folder", POD, ["--cache-dir="], "pod"),
    case("unrendered flags that the login does not use", POD,
         ["--client-certificate", "${FILE}", "--username", "<name>", "--redirect-url", "$URL",
          "--identity-resource-id", "$(ID)", "-e", "${CLOUD}"], "pod"),
    case("a long timeout", steps(POD, AZURE_CLI_TIMEOUT="1.5h"), ["--timeout", "1ms"], "pod"),
    case("a timeout of zero that the variable overrides", steps(POD, AZURE_CLI_TIMEOUT="1m"),
         ["--timeout", "0"], "pod"),
    case("a negative verbosity", POD, ["-v=-1", "--logtostderr=0"], "pod"),
    case("a redirect URL with no scheme", BROWSER, ["--redirect-url", "localhost:8400"], "first",
         says="a free port is used"),
    case("an unrendered redirect URL and hint", BROWSER,
         ["--redirect-url", "${URL}", "--login-hint", "${USER}"], "first"),
    case("a deleted account", steps(BROWSER, account_is_deleted), [], "second"),
    case("a hint for another account", steps(BROWSER, logs_in_once),
         ["--login-hint", "second@example.test"], "first", ours="second",
         listed="Several accounts"),
    case("a secret that has become wrong",
         steps(SPN, logs_in_once, AAD_SERVICE_PRINCIPAL_CLIENT_SECRET="wrong"), [], "principal",
         ours=FAILS, code=1, listed="A changed secret"),
    case("Terraform's cloud",
         steps(step(SPN, ("ARM_CLIENT_ID", "ARM_CLIENT_SECRET")), ARM_TENANT_ID=TENANT,
               ARM_ENVIRONMENT="usgovernment"),
         ["--use-azurerm-env-vars"], "principal", ours=FAILS, code=1, listed=TERRAFORM),
    case("Terraform's client id file", steps(MSI, client_id_file), ["--use-azurerm-env-vars"],
         "host", ours="assigned", listed=TERRAFORM),
]

test_case = table.tests(World, CASES)
