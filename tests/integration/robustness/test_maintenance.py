"""A host's credential service that is not serving is in an outage, and has refused nothing."""

import pytest

from standins import faults
from standins.server import Reply

HOSTS = ["azure/imds", "azure/app-service", "azure/cloud-shell", "aws/pod_identity", "aws/instance",
         "gcp/metadata"]
RENEW = ("--cache-max-age", "0s")


@pytest.mark.parametrize("reply", [
    Reply.json({"error": "not_found", "error_description": "The endpoint is updating"}, 404),
    Reply.json({"error": {"status": "NOT_FOUND", "message": "Not ready"}}, 404),
    Reply.json({"error": "gone", "error_description": "The host is updating"}, 410),
], ids=["404", "nested-404", "410"])
def test_maintenance_is_an_outage_that_a_valid_token_covers(set_up, reply):
    trials = [set_up(name) for name in HOSTS]
    for trial in trials:
        trial.start().wait().succeeded()
        trial.login.servers[0].always(faults.for_long(reply))
    runs = [(trial, trial.start("--no-cache", *RENEW), trial.start(*RENEW)) for trial in trials]
    for trial, uncached, cached in runs:
        assert (trial.name, uncached.wait().code) == (trial.name, 28)
        assert cached.wait().said("stale token").token
        assert trial.start(*RENEW).wait().said("stale token").token


@pytest.mark.parametrize("name, reply, code", [
    ("azure/imds", Reply.json({"error": "temporarily_unavailable"}, 400), 28),
    ("azure/imds", Reply.json({"error": "invalid_request"}, 400), 26),
    ("azure/secret", Reply.json({"error": "server_error"}, 400), 28),
    ("azure/secret", Reply.json({"error": "no_route"}, 404), 28),
    ("azure/secret", Reply.json({"error": "conflict"}, 409), 28),
    ("azure/secret", Reply.json({"error": "invalid_client"}, 401), 27),
    ("aws/pod_identity", Reply(404, "404 page not found"), 28),
    ("aws/pod_identity", Reply.json({"code": "ThrottlingException"}, 400), 28),
    ("aws/pod_identity", Reply(404, "(ResourceNotFoundException): no association"), 27),
    ("gcp/metadata", Reply(403, "IAM returned 403 Forbidden"), 27),
])
def test_only_a_refusal_removes_the_token(set_up, name, reply, code):
    trial = set_up(name)
    trial.start().wait().succeeded()
    trial.login.servers[0].always(reply)
    trial.start("--no-cache").wait().failed(code)
    assert trial.start(*RENEW).wait().code == (0 if code == 28 else code)
    assert trial.start("--cache-max-age", "1h").wait().code == (0 if code == 28 else code)


@pytest.mark.parametrize("word, code",
                         [("InternalError", 28), ("AssumeRoleUnauthorizedAccess", 27)])
def test_the_code_in_ec2s_document_tells_an_outage_from_a_refusal(set_up, word, code):
    def answer(server, request):
        reply = server.handle(request)
        return Reply.json({"Code": word}) if reply.body[:1] in ("{", b"{") else reply

    trial = set_up("aws/instance")
    trial.login.servers[0].always(answer)
    trial.start().wait().failed(code, word)
