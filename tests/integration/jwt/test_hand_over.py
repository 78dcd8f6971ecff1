"""What `jwt` prints for each source, and what it refuses to print."""

import time

import pytest

from integration.identity import sources
from integration.jwt.logins import AUDIENCE
from standins import jwt
from standins.entra import EXCHANGE_AUDIENCE
from standins.server import Reply

ISSUER = jwt.Issuer()
POD = "system:serviceaccount:argocd:argocd-server"


@pytest.fixture
def from_file(plugin, tmp_path):
    def run(content, *before):
        path = tmp_path / "token"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return plugin(*before, "jwt", "--identity-from", f"file:{path}")
    return run


@pytest.mark.parametrize("make", sources.STAND_INS)
def test_each_sources_own_token_is_printed_with_its_expiry(make, stage, plugin):
    source = make(stage, AUDIENCE)
    audience = EXCHANGE_AUDIENCE if source.own_audience else AUDIENCE
    result = plugin("jwt", "--identity-from", source.name, "--identity-audience", audience,
                    env=source.env)
    claims = jwt.verify(result.token, source.issuer.key.public_key())
    assert claims["sub"] == source.subject
    assert jwt.audiences(claims) == {source.own_audience or AUDIENCE}
    assert claims["exp"] - 60 <= result.expires_at < claims["exp"]


def test_a_rotated_file_is_used_at_once_and_never_stored(from_file, plugin):
    for token in (ISSUER.mint(POD, AUDIENCE), ISSUER.mint(POD, AUDIENCE)):
        assert from_file(token).token == token
    assert not plugin.cache.exists()


def test_a_byte_order_mark_and_crlf_are_dropped(from_file):
    token = ISSUER.mint(POD, AUDIENCE)
    for encoding in ("utf-8-sig", "utf-16"):
        assert from_file(f"{token}\r\n".encode(encoding)).token == token


def test_a_token_with_no_expiry_is_read_again_within_ten_minutes(from_file):
    result = from_file(jwt.sign({"iss": ISSUER.url, "sub": "robot"}, ISSUER.key))
    assert time.time() < result.expires_at < time.time() + 600


@pytest.mark.parametrize("content", [
    "hunter2-the-password", "hunter2.e30.hunter2", "{token}\npassword=hunter2", "Bearer {token}"])
def test_nothing_but_a_jwt_is_printed(from_file, content):
    result = from_file(content.format(token=ISSUER.mint(POD, AUDIENCE))).failed(23, "is not a JWT")
    assert "hunter2" not in result.stderr


def test_an_expired_token_is_not_printed(from_file):
    from_file(ISSUER.mint(POD, AUDIENCE, -60)).failed(23, "expired at", "subPath")


def test_a_service_that_gives_no_jwt(stage, plugin):
    source = sources.github(stage, AUDIENCE)
    source.server.always(Reply.json({"value": "an-opaque-token"}))
    plugin("jwt", "--identity-from=github", "--identity-audience", AUDIENCE,
           env=source.env).failed(28, "GitHub", "not a JWT")


def test_the_source_and_its_audience_must_be_named(stage, plugin):
    plugin("jwt").failed(21, "--identity-from")
    plugin("jwt", "--identity-from=env:ID_TOKEN").failed(21, "ID_TOKEN is not set")
    source = sources.github(stage, AUDIENCE)
    plugin("jwt", "--identity-from=github", env=source.env).failed(21, "--identity-audience")
    assert not source.server.requests


@pytest.mark.parametrize("audience", [ISSUER.url, "https://kubernetes.default.svc"])
def test_a_token_that_also_opens_its_own_cluster_is_not_printed(from_file, audience):
    from_file(ISSUER.mint(POD, audience)).failed(22, "token for its own cluster", "projected")


def test_generate_writes_a_secret_that_logs_in(stage, plugin):
    source = sources.github(stage, AUDIENCE)
    secret = plugin("generate", "secret", "jwt", "--server=https://prod.example.test",
                    "--identity-from=github", "--identity-audience", AUDIENCE).succeeded().stdout
    token = plugin("--cluster-secret", "-", stdin=secret, env=source.env).token
    assert jwt.claims(token)["aud"] == [AUDIENCE]


@pytest.mark.parametrize("keys_life, life", [(3600, 900), (600, 300), (200, 60)])
def test_a_token_from_aws_lasts_as_long_as_the_keys_allow(stage, plugin, keys_life, life):
    source = sources.aws_role(stage, AUDIENCE)
    keys = source.server.iam.session(source.subject, life=keys_life)
    claims = jwt.claims(plugin("jwt", "--identity-from=aws", "--identity-audience", AUDIENCE,
                               env={**source.env, **keys.env}).token)
    assert claims["exp"] - claims["iat"] == life


def test_a_slow_clock_does_not_lengthen_a_token(from_file):
    issued = int(time.time()) + 240
    result = from_file(ISSUER.mint(POD, AUDIENCE, iat=issued, nbf=issued, exp=issued + 300))
    assert 200 < result.expires_at - time.time() < 300
