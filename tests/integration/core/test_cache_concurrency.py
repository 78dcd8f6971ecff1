"""Many runs at once, as after a restart of Argo CD."""

import signal

import pytest

from integration.core.helpers import move_clock, wait_until_queued, whose
from standins.workload import Workload

PATIENT = ("--timeout", "5m")


@pytest.fixture
def crowd(start_login, plugin, entra):
    """Starts many runs, and lets the provider answer only when all of them are waiting."""
    def run(size):
        with entra.hold():
            runs = [start_login(*PATIENT) for _ in range(size)]
            wait_until_queued(plugin, runs)
        return [each.wait() for each in runs]
    return run


def test_200_runs_make_one_exchange(crowd, entra):
    assert {result.token for result in crowd(200)} == {entra.exchanges[0].token}
    assert len(entra.requests) == 1


def test_waiting_runs_share_a_refusal(crowd, entra, workload):
    workload.rotate(sub="nobody")
    for result in crowd(30):
        result.failed(27, "AADSTS700213", "nobody")
    assert len(entra.requests) == 1


def test_each_identity_in_a_crowd_gets_its_own_token(plugin, entra, workload):
    identities = [Workload(entra, workload.token_file) for _ in range(8)]
    runs = [(each, plugin.start("azure", *PATIENT, env=each.env)) for each in identities * 5]
    assert all(whose(run.wait()) == identity.client_id for identity, run in runs)
    assert len(entra.requests) == len(identities)


def test_identities_do_not_wait_for_each_other(start_login, plugin, entra, workload, other):
    with entra.hold(lambda request: request.form["client_id"] == workload.client_id):
        slow = start_login(*PATIENT)
        plugin.wait_until(lambda: entra.requests)
        assert whose(plugin("azure", env=other.env)) == other.client_id
    assert whose(slow.wait()) == workload.client_id


def test_a_killed_holder_hands_over(start_login, plugin, entra, workload):
    with entra.hold():
        holder = start_login(*PATIENT)
        plugin.wait_until(lambda: entra.requests)
        waiters = [start_login(*PATIENT) for _ in range(5)]
        wait_until_queued(plugin, waiters)
        holder.process.kill()
    assert {whose(waiter.wait()) for waiter in waiters} == {workload.client_id}
    assert len(entra.requests) == 2


def test_a_holders_own_timeout_is_not_shared(start_login, plugin, entra, workload):
    with entra.hold():
        holder = start_login("--timeout", "2s")
        plugin.wait_until(lambda: entra.requests)
        waiter = start_login(*PATIENT)
        holder.wait().failed(24)
    assert whose(waiter.wait()) == workload.client_id


class TestAStoppedHolder:
    @pytest.fixture
    def stop_a_holder(self, start_login, plugin, entra):
        def stop():
            expected = len(entra.requests) + 1
            with entra.hold():
                holder = start_login(*PATIENT)
                plugin.wait_until(lambda: len(entra.requests) >= expected)
                holder.process.send_signal(signal.SIGSTOP)
        return stop

    def test_delays_others_no_further_than_their_deadline(self, stop_a_holder, login):
        stop_a_holder()
        result = login("--timeout", "1s")
        assert result.code in (0, 24) and result.seconds < 15

    def test_does_not_keep_a_valid_token_from_them(self, stop_a_holder, login, plugin, workload):
        login().succeeded()
        move_clock(plugin, 11 * 60)
        stop_a_holder()
        result = login("--timeout", "60s")
        assert whose(result) == workload.client_id and result.seconds < 15


def test_clearing_the_cache_during_an_exchange_loses_no_login(start_login, plugin, entra, workload):
    with entra.hold():
        runs = [start_login(*PATIENT) for _ in range(3)]
        wait_until_queued(plugin, runs)
        plugin.wait_until(lambda: entra.requests)
        plugin("cache", "clear").succeeded()
        runs.append(start_login(*PATIENT))
        wait_until_queued(plugin, runs)
    assert {whose(run.wait()) for run in runs} == {workload.client_id}
    assert len(entra.requests) == 1
