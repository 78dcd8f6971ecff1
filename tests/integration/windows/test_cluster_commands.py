"""The `cluster` commands, between two real API servers."""

import yaml

from integration.cluster.conftest import fronts, operator, target, trust  # noqa: F401
from integration.cluster.fleet import Operator


def test_a_cluster_is_migrated_and_its_old_token_is_retired(operator, plugin):  # noqa: F811
    token = operator.add_with_token()
    operator.apply("migrate", "prod")
    assert operator.logs_in_as() == operator.new_user()
    assert operator.config()["execProviderConfig"]["command"] == "argocd-k8s-auth"
    operator.apply("retire", "prod")
    assert operator.listed()["prod"]["stored"] == []
    assert token not in str(operator.all_secrets())


def test_a_plans_files_are_written_for_linux(plugin, cluster, target, tmp_path):  # noqa: F811
    untrusted = Operator(plugin, cluster, target, tmp_path)
    untrusted.add_with_token()
    untrusted("migrate", "prod", "--out", plugin.home / "план", "--", "jwt", "--identity-from",
              "service-account:other", "--identity-audience", "elsewhere").succeeded()
    text = (plugin.home / "план/prod/authentication.yaml").read_bytes()
    assert yaml.safe_load(text)["kind"] == "AuthenticationConfiguration" and b"\r" not in text
