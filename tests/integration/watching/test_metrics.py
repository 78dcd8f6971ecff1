"""`--output prometheus` and `--push-to`, judged by promtool and a real Pushgateway."""

import time

import pytest

from integration.watching.metrics import by_name, series
from standins.server import Reply
from support import manifests


@pytest.fixture
def metrics(clinic, plugin, peer):
    """Returns the exit code and the text, once promtool has passed it."""
    def run(secrets, *flags):
        result = plugin("doctor", "--output", "prometheus", clinic.save(*secrets), *flags)
        assert result.stdout, result.stderr
        plugin.run(peer("promtool"), "check", "metrics", stdin=result.stdout).succeeded()
        return result.code, result.stdout
    return run


def test_each_cluster_has_its_state_code_step_and_expiry(clinic, metrics, ca):
    foreign = clinic.edited({"command": "other", "args": []})
    before = int(time.time())
    code, text = metrics([clinic.azure(name="sound"), foreign,
                          clinic.azure(name="unset", AZURE_TENANT_ID=None)], "--connect")
    assert code == 21
    assert [(labels["name"], labels["status"]) for labels, value in series(text, "cluster_status")
            if value] == [("sound", "pass"), ("prod", "warning"), ("unset", "failure")]
    assert by_name(text, "cluster_exit_code") == {"sound": 0, "prod": 0, "unset": 21}
    assert by_name(text, "cluster_not_checked") == {"sound": 0, "prod": 1, "unset": 0}
    assert series(text, "cluster_failing_step") == [
        ({"name": "unset", "server": clinic.api.url, "step": "settings"}, 1)]
    assert series(text, "cluster_info")[0][0] == {
        "name": "sound", "server": clinic.api.url, "provider": "azure",
        "method": "workloadidentity"}
    assert list(by_name(text, "cluster_login_duration_seconds")) == ["sound"]
    labels, end = series(text, "cluster_expiry_timestamp_seconds")[0]
    assert labels["credential"] == "cluster CA"
    assert time.gmtime(end)[:6] == ca.x509.not_valid_after.timetuple()[:6]
    [(labels, made)] = series(text, "doctor_timestamp_seconds")
    assert labels == {"mode": "connect"} and before <= made <= time.time()


def test_clusters_that_share_an_exchange_report_its_time(clinic, metrics):
    _, text = metrics([clinic.azure(name="a"), clinic.azure(name="b")], "--connect")
    times = by_name(text, "cluster_login_duration_seconds")
    assert len(clinic.entra.exchanges) == 1 and times["a"] == times["b"] > 0


def odd_fleet(clinic):
    """Three Secrets of one name and server, and names that need escaping."""
    names = [b"twin", b"twin", b"twin", b'a"b\\c', b"two\nlines", b"\xff", b"##[error]x"]
    fleet = [clinic.secret({"bearerToken": "hush-token"}, f"s{n}") for n in range(len(names))]
    for secret, name in zip(fleet, names):
        del secret["stringData"]["name"]
        secret["data"] = {"name": manifests.b64(name)}
        secret["stringData"]["server"] = "https://user:hush-password@one.example.test?key=hush"
    return fleet


def test_names_are_escaped_and_no_series_repeats_or_holds_a_secret(clinic, metrics):
    _, text = metrics(odd_fleet(clinic), "--lint")
    labels = [labels for labels, _ in series(text, "cluster_exit_code")]
    assert [each.get("duplicate") for each in labels] == [None, "2", "3", None, None, None, None]
    assert labels[3]["name"] == 'a"b\\c'
    assert "hush" not in text and "##[" not in text


def test_a_push_replaces_the_last_one_and_exits_0_despite_failures(clinic, plugin, gateway):
    for fleet, names in [(odd_fleet(clinic), 7), ([clinic.azure(), clinic.azure(name="b")], 2)]:
        result = plugin("doctor", "--lint", clinic.save(*fleet), "--push-to", gateway.group)
        assert f"{names} clusters" in result.succeeded().stdout
        assert len(series(gateway.read(), "cluster_exit_code")) == names


def test_a_push_that_fails_fails_the_run_after_the_report(clinic, plugin, dead_port):
    def push(server, *more):
        return plugin("doctor", "--lint", clinic.save(clinic.azure()), *more,
                      f"--push-to={server}/metrics/job/a")

    clinic.api.always(Reply(400))
    for result, code in [(push(clinic.api.url), 28),
                         (push(f"http://127.0.0.1:{dead_port}", "--timeout", "600ms"), 24)]:
        assert result.code == code and "No problem found" in result.stdout
    assert "hush" not in push("http://user:hush@127.0.0.1").failed(22, "no user name").stderr
    plugin("doctor", "--push-to", clinic.api.url).failed(22, "/metrics/job/NAME")
    plugin("doctor", "--offline", "--push-to", f"{clinic.api.url}/metrics/job/a").failed(
        1, "--offline makes no request")
