"""A metadata server that GCE_METADATA_HOST names. Detection is in tests/unit/gcp_metadata_test."""

import time

import pytest

from integration.gcp.cloud import NODE, ROBOT
from standins import faults
from standins.server import Reply


@pytest.fixture
def metadata(cloud, plugin):
    server = cloud.metadata()
    plugin.env["GCE_METADATA_HOST"] = server.address
    return server


def test_it_names_the_account_also_from_the_cache(metadata, plugin):
    for source in ("fresh", "cache"):
        output = plugin("gcp", "--output", "json").json
        assert (output["identity"], output["source"]) == (NODE, source)


def test_a_server_that_will_not_name_the_account_still_logs_in(cloud, metadata, plugin):
    metadata.script(lambda server, request: server.handle(request), faults.reset)
    assert cloud.user(plugin("gcp")) == NODE


def test_two_servers_share_no_token(cloud, metadata, plugin):
    other = {"GCE_METADATA_HOST": cloud.metadata(ROBOT).address}
    assert [cloud.user(plugin("gcp", env=env)) for env in ({}, other)] == [NODE, ROBOT]


def test_it_waits_for_a_server_that_is_starting(cloud, metadata, plugin):
    metadata.script(faults.reset, faults.unavailable(500), Reply(429), faults.truncated)
    assert cloud.user(plugin("gcp")) == NODE


def test_a_token_near_its_end_is_not_reported_as_expired(cloud, metadata, plugin):
    cloud.directory.lifetime = 225
    started = time.time()
    assert started + 180 < plugin("gcp").expires_at < time.time() + 225


@pytest.mark.parametrize("reply, code, mention", [
    (Reply(403, "Unable to generate access token; IAM returned 403 Forbidden: Permission "
           "'iam.serviceAccounts.getAccessToken' denied on resource (or it may not exist).\n"),
     27, "roles/iam.workloadIdentityUser"),
    (Reply(404, "Unable to generate access token; IAM returned 404 Not Found: Not found; Gaia id "
           "not found for email typo@prod.iam.gserviceaccount.com\n"), 26, "typo@prod"),
    (Reply.json({"access_token": "ya29.lifeless", "expires_in": 0}), 28, "metadata server"),
])
def test_failures(metadata, plugin, reply, code, mention):
    metadata.script(reply)
    plugin("gcp").failed(code, mention)
    assert len(metadata.requests) == 1


def test_a_machine_with_no_account_lists_what_was_looked_for(metadata, plugin):
    metadata.email = None
    plugin("gcp").failed(21, "GOOGLE_APPLICATION_CREDENTIALS is not set", metadata.address,
                         plugin.home / ".config/gcloud/application_default_credentials.json")
    assert len(metadata.requests) == 1  # it is not waited for


def test_a_password_in_the_host_is_never_shown(metadata, plugin):
    env = {"GCE_METADATA_HOST": f"me:hunter2@{metadata.address}"}
    report = plugin("doctor", "gcp", "-v", env=env).succeeded()
    metadata.email = None
    failure = plugin("gcp", "-v", "--no-cache", env=env).failed(21)
    assert "hunter2" not in report.stdout + report.stderr + failure.stderr


def test_a_host_with_a_scheme(metadata, plugin):
    plugin("gcp", env={"GCE_METADATA_HOST": metadata.url}).failed(22, "no scheme")
