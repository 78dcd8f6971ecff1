import time
from email.utils import formatdate

import pytest

from integration.gcp import logins
from integration.gcp.cloud import DEPLOYER, NODE, RELAY, ROBOT
from standins.google import ACCOUNTS, CLOUD_SCOPE, EMAIL_SCOPE, ApiRefusal
from standins.server import Reply

FLAG = "--impersonate-service-account"


@pytest.mark.parametrize("set_up", [logins.service_account, logins.impersonated_service_account,
                                    logins.url_source, logins.metadata])
def test_the_flag_works_on_any_credential_and_shares_no_token_with_it(cloud, plugin, set_up):
    login = set_up(cloud)
    plugin.env.update({**login.env, **cloud.endpoints})
    assert cloud.user(plugin("gcp")) == login.user
    for account in (RELAY, "other@prod.iam.gserviceaccount.com"):
        cloud.allow(login.user, account)
        assert cloud.user(plugin("gcp", FLAG, account)) == account
    assert cloud.user(plugin("gcp")) == login.user


def test_delegates(cloud):
    key = cloud.service_account()
    cloud.allow(ROBOT, RELAY)
    from_file = cloud.run(cloud.impersonated(key, RELAY, delegates=[ACCOUNTS + RELAY]))
    from_flag = cloud.run(key, FLAG, f"{RELAY}, {DEPLOYER}", env=cloud.endpoints)
    assert cloud.user(from_file) == cloud.user(from_flag) == DEPLOYER
    body = {"scope": [CLOUD_SCOPE, EMAIL_SCOPE], "lifetime": "3600s",
            "delegates": [ACCOUNTS + RELAY]}
    assert [request.json for request in cloud.iam.requests] == [body, body]
    cloud.run(key, FLAG, DEPLOYER, env=cloud.endpoints).failed(27)


def test_a_federated_caller_asks_for_one_scope_and_the_files_lifetime(cloud):
    account = cloud.external_account(service_account_impersonation_url=cloud.allow(cloud.federated),
                                     service_account_impersonation={"token_lifetime_seconds": 600})
    assert cloud.run(account).expires_at < time.time() + 600
    assert cloud.sts.requests[0].form["scope"] == CLOUD_SCOPE
    assert cloud.iam.requests[0].json == {"scope": [CLOUD_SCOPE, EMAIL_SCOPE], "lifetime": "600s"}
    account["service_account_impersonation"]["token_lifetime_seconds"] = 7200
    cloud.run(account).failed(22, "token_lifetime_seconds")


def test_a_token_stays_in_its_universe(cloud):
    proxy = cloud.public_names()
    key = {**cloud.service_account(), "universe_domain": "sovereign.test"}
    cloud.run(key, FLAG, DEPLOYER, env={"HTTPS_PROXY": proxy.url}).failed(24)
    assert set(proxy.targets) == {"iamcredentials.sovereign.test:443"}


def test_a_refusal_names_both_accounts(cloud, plugin):
    cloud.directory.account(DEPLOYER)
    env = {"GCE_METADATA_HOST": cloud.metadata().address, **cloud.endpoints}
    plugin("gcp", FLAG, DEPLOYER, env=env).failed(27, NODE, DEPLOYER, "serviceAccountTokenCreator")
    plugin("gcp", FLAG, RELAY, env=env).failed(26, RELAY, "does not exist")


@pytest.mark.parametrize("reply, code, mention", [
    (ApiRefusal("PERMISSION_DENIED", "IAM Service Account Credentials API has not been used in "
                "project 123 before or it is disabled.", 403).reply(), 27, "services enable"),
    (ApiRefusal("PERMISSION_DENIED", "Request had insufficient authentication scopes.",
                403).reply(), 27, "access scope"),
    (Reply.json({"accessToken": "ya29.undated"}), 28, "expireTime"),
    (Reply.json({"accessToken": "ya29.old", "expireTime": "2020-01-01T00:00:00Z"}), 28, "expired"),
])
def test_other_failures(cloud, reply, code, mention):
    cloud.iam.script(reply)
    cloud.run(cloud.impersonated(cloud.service_account(), ROBOT)).failed(code, mention)


def test_the_expiry_is_right_when_our_clock_is_not_googles(cloud):
    cloud.iam.script(Reply.json(
        {"accessToken": "ya29.skewed", "expireTime": "1970-01-02T01:00:00.045123456Z"},
        headers={"Date": formatdate(86400, usegmt=True)}))
    started = time.time()
    expiry = cloud.run(cloud.impersonated(cloud.service_account(), ROBOT)).expires_at
    assert started + 3500 < expiry < time.time() + 3600
