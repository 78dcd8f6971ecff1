"""Real kubelogin and our binary, under its name, with the same arguments and environment."""

import pytest

from integration.azure import logins
from integration.azure.helpers import GET_TOKEN, POP, SECRET, Tool, exec_info, flags_for
from standins import azure_hosts, jwt
from standins.entra import AKS_SERVER_ID, OIDC_SCOPES

RECIPES = {
    **{name: recipe for name, recipe in logins.LOGINS.items()
       if name not in ("identity-binding", "imds")},  # it lacks one, and cannot be led to the other
    "certificate-legacy": logins.certificate("--legacy"),
    "certificate-pop": logins.certificate(*POP),
    "ropc-pop": logins.password(*POP),
    "devicecode-legacy": logins.prompt("devicecode", "--legacy"),
    "interactive-pop": logins.prompt("interactive", *POP),
}


@pytest.fixture
def both(plugin, peer):
    """`both(*args)` is kubelogin's result and then ours."""
    link = plugin.bin / "kubelogin"
    link.symlink_to(plugin.binary)
    return lambda *args, **options: [
        plugin.run(program, *args, "--disable-instance-discovery", **options)
        for program in (peer("kubelogin"), link)]


def assert_same_output(theirs, ours, verify=jwt.claims):
    def shape(result):
        claims = verify(result.token)
        return {**result.json, "status": list(result.json["status"]), "end": result.stdout[-1],
                **{name: claims.get(name) for name in ("appid", "upn", "aud", "tid", "u")}}

    assert shape(ours) == shape(theirs)
    assert abs(theirs.expires_at - 60 - ours.expires_at) < 50  # ours is less a margin


def grant(exchange):
    form = exchange.form
    return (exchange.client_id, exchange.resource, form["grant_type"].rpartition(":")[2],
            [scope for scope in form.get("scope", "").split() if scope not in OIDC_SCOPES],
            sorted(form.keys() - {"client_info"}))


def tool_calls(log):
    """Each call's options, whose order and --no-prompt depend on kubelogin's release."""
    calls = log.read_text().replace("--no-prompt|", "").replace("|\n", "\n").splitlines()
    return [sorted(call.split("|-")) for call in calls]


@pytest.mark.parametrize("name", RECIPES)
def test_each_login_arrives_and_prints_alike(name, stage, both):
    login = RECIPES[name](stage)
    server = login.servers[-1] if login.servers else None
    theirs, ours = both(*GET_TOKEN, *login.args[1:], env=login.env)
    assert_same_output(theirs, ours, server.verify_pop if name.endswith("-pop") else jwt.claims)
    if isinstance(server, azure_hosts.Imds):
        first, second = ((each.method, each.query, each.form) for each in server.requests)
    elif server:
        first, second = map(grant, server.exchanges)
    else:
        first, second = tool_calls(stage.plugin.tmp / f"{login.helper.name}.log")
    assert second == first


def test_arc(both, serve, tmp_path):
    arc = serve(azure_hosts.Arc(tmp_path / "opt"))
    assert_same_output(*both(*GET_TOKEN, "-l", "msi", env=arc.env, wrapper=arc.wrapper))


@pytest.mark.parametrize("choice", [("--client-id", azure_hosts.USER_IDENTITY),
                                    ("--identity-resource-id", azure_hosts.USER_RESOURCE_ID)])
def test_a_user_assigned_identity(choice, both, serve):
    assert_same_output(*both(*GET_TOKEN, "-lmsi", *choice, env=serve(azure_hosts.AppService()).env))


@pytest.mark.parametrize("method, name", [("azurecli", "az"), ("azd", "azd")])
def test_a_tool_is_given_the_tenant(method, name, both, plugin):
    tool = Tool(plugin, name)
    assert_same_output(*both(*GET_TOKEN, "-l", method, "-t", "example.test"))
    first, second = tool_calls(tool.log)
    assert second == first and "example.test" in str(second)


@pytest.mark.parametrize("flags, variables, winner", [
    ([], {}, "flag"),
    ([], {"AAD_SERVICE_PRINCIPAL_CLIENT_ID": "aad"}, "aad"),
    ([], {"AAD_SERVICE_PRINCIPAL_CLIENT_ID": "aad", "AZURE_CLIENT_ID": "azure"}, "azure"),
    ([], {"ARM_CLIENT_ID": "arm"}, "flag"),
    (["--use-azurerm-env-vars"], {"ARM_CLIENT_ID": "arm", "AZURE_CLIENT_ID": "azure"}, "arm"),
    (["--use-azurerm-env-vars"], {"AZURE_CLIENT_ID": "azure"}, "flag"),
    (["--use-azurerm-env-vars=false"], {"ARM_CLIENT_ID": "arm"}, "flag"),
    (["--disable-environment-override"], {"AZURE_CLIENT_ID": "azure"}, "flag"),
    (["--disable-environment-override", "--use-azurerm-env-vars"], {"ARM_CLIENT_ID": "arm"},
     "flag"),
])
def test_the_same_client_id_wins(flags, variables, winner, both, entra):
    ids = {name: entra.with_secret(SECRET) for name in ("flag", "aad", "azure", "arm")}
    results = both(*GET_TOKEN, "-l", "spn", *flags_for(entra, ids["flag"]), "--client-secret",
                   SECRET, *flags, env={name: ids[key] for name, key in variables.items()})
    assert [jwt.claims(result.token)["appid"] for result in results] == [ids[winner]] * 2


@pytest.mark.parametrize("args, env", [
    (["-v", "5", "get-token", f"--server-id={AKS_SERVER_ID}", "-l=workloadidentity"], {}),
    (["--logtostderr", "--v=2", *GET_TOKEN, "-l", "spn", "-lworkloadidentity", "--legacy"], {}),
    ([*GET_TOKEN, "-l", "spn"], {"AAD_LOGIN_METHOD": "workloadidentity"}),
    ([*GET_TOKEN, "-lworkloadidentity", "-e", "Nowhere", "--token-cache-dir", "old", "stray"], {}),
    ([*GET_TOKEN, "-lworkloadidentity", *POP], {"AZURE_CLI_TIMEOUT": "soon"}),
    ([*GET_TOKEN, "-lworkloadidentity"], {"AAD_SERVER_APPLICATION_ID": "other", **exec_info()}),
    ([*GET_TOKEN, "-lworkloadidentity", "--use-azurerm-env-vars", "-t", "$AZURE_TENANT_ID"],
     {"ARM_CLIENT_ID": "other", "ARM_OIDC_TOKEN": "other", "ARM_TENANT_ID": "TENANT"}),
    (["get-token", "-lworkloadidentity", "--server-id", f"{AKS_SERVER_ID}/.default"], {}),
    (["get-token", "-lworkloadidentity", "--server-id", f"{AKS_SERVER_ID}/"], {}),
])
def test_what_kubelogin_tolerates(args, env, both, workload, entra):
    env = {name: value.replace("TENANT", entra.tenant) for name, value in env.items()}
    assert_same_output(*both(*args, env={**workload.env, **env}))


@pytest.mark.parametrize("args, env", [
    (["get-token", "-lworkloadidentity"], {}),
    ([*GET_TOKEN, "-l", "WorkloadIdentity"], {}),
    ([*GET_TOKEN, "-lworkloadidentity"], {"AAD_LOGIN_METHOD": ""}),
    ([*GET_TOKEN, "-lworkloadidentity", "--timeout", "0s"], {}),
    ([*GET_TOKEN, "-lworkloadidentity", "--client-id", "hidden"], {"AZURE_CLIENT_ID": ""}),
    ([*GET_TOKEN, "-lworkloadidentity", "--no-such-flag"], {}),
])
def test_what_kubelogin_refuses(args, env, both, workload, entra):
    for result in both(*args, env={**workload.env, **env}):
        result.failed(1)
    assert not entra.exchanges
