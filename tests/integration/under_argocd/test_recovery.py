"""The cluster answers 401 to a token, and the provider is then mended."""

from integration.core.helpers import move_clock
from support import manifests


def test_the_refused_token_is_replaced_after_30_s(argocd, cluster, plugin, entra, workload):
    with argocd.application(manifests.exec_config(workload.env)) as application:
        cluster.grant(workload.client_id, namespace=application.name)
        with argocd.controller(plugin.environment()):
            application.wait_for_message("asked for the client to provide credentials")
            entra.issuer = cluster.entra.issuer
            move_clock(plugin, 30)
            application.wait_until_synced()
    assert cluster.whoami(entra.exchanges[0].token) is None
