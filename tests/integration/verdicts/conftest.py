import pytest

pytest.register_assert_rewrite("integration.verdicts.agreement")


@pytest.fixture(autouse=True)
def dead_ends(plugin):
    """A mistyped or missing server must lead nowhere else. Only the login trusts the tests' CA."""
    dead_end = plugin.env["HTTPS_PROXY"]
    plugin.env.update(HTTP_PROXY=dead_end, KUBERNETES_MASTER=dead_end,
                      ARGOCD_K8S_AUTH_CA_FILE=plugin.env.pop("SSL_CERT_FILE"))
