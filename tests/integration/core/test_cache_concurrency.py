"""Many runs at once, as after a restart of Argo CD."""

import signal
import threading

import pytest

from integration.azure.helpers import GET_TOKEN, Tool
from integration.core.helpers import (FULL_DISK, move_clock, token_despite_full_disk,
                                      wait_until_queued, whose)
from standins import faults
from standins.argocd import ArgoCd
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


def only_together(count):
    """Answers nobody until `count` requests are open at once."""
    everyone = threading.Barrier(count, timeout=30)

    def answer(server, request):
        everyone.wait()
        return server.handle(request)
    return answer


class TestAHolderThatLeavesNoResult:
    """The runs that waited go on side by side."""

    def test_on_a_full_disk(self, start_login, plugin, entra, other):
        plugin("azure", env=other.env).succeeded()  # the cache was in use before the disk filled
        entra.script(lambda server, request: server.handle(request))
        entra.always(only_together(7))
        with entra.hold():
            runs = [start_login(*PATIENT, **FULL_DISK) for _ in range(8)]
            wait_until_queued(plugin, runs)
        assert len({token_despite_full_disk(run) for run in runs}) == 8

    def test_after_one_bad_reply(self, crowd, entra):
        entra.script(faults.proxy_html())
        entra.always(only_together(7))
        assert sorted(result.code for result in crowd(8)) == [0] * 7 + [28]

    def test_with_a_failing_helper(self, plugin):
        az = Tool(plugin, "az")
        first_may_end, all_may_end = plugin.tmp / "first", plugin.tmp / "all"
        az.program.write_text(
            "#!/bin/sh\n# for python -m azure.cli\n"
            f"gate='{all_may_end}'\n[ -s '{az.log}' ] || gate='{first_may_end}'\n"
            f"echo >>'{az.log}'\nuntil [ -e \"$gate\" ]; do sleep 0.1; done\n"
            "echo 'ERROR: Please log in.' >&2\nexit 1\n")
        runs = [plugin.start(*GET_TOKEN, "--login", "azurecli", *PATIENT) for _ in range(6)]
        wait_until_queued(plugin, runs)
        first_may_end.touch()
        plugin.wait_until(lambda: len(az.calls) == 6)
        assert sum(run.process.poll() is None for run in runs) >= 5
        all_may_end.touch()
        for run in runs:
            run.wait().failed(1, "Please log in")


class TestAHolderWhoseRequestIsNeverAnswered:
    def test_one_run_passes_it_and_serves_all(self, start_login, plugin, entra, workload):
        lost = threading.Event()

        def lose(server, request):
            lost.wait(90)
            return faults.proxy_html()

        entra.script(lose)
        holder = start_login()
        plugin.wait_until(lambda: entra.requests)
        waiters = [start_login() for _ in range(10)]
        assert {whose(waiter.wait()) for waiter in waiters} == {workload.client_id}
        assert len(entra.requests) <= 3  # 2, unless the machine stalls
        lost.set()
        assert whose(holder.wait()) == workload.client_id

    def test_runs_with_a_valid_token_leave_the_renewal_to_it(self, start_login, login, plugin,
                                                             entra):
        old = login().token
        move_clock(plugin, 31)
        with entra.hold():
            holder = start_login(*PATIENT)
            plugin.wait_until(lambda: len(entra.requests) == 2)
            others = [start_login(*PATIENT) for _ in range(5)]
            assert {run.wait().said("stale", "another run").token for run in others} == {old}
        assert holder.wait().token == login().token != old
        assert len(entra.requests) == 2


class TestALoginThatCanLockTheAccount:
    @pytest.fixture
    def server(self, serve, ca, plugin):
        server = serve(ArgoCd(ca.leaf()))
        plugin.env["ARGOCD_SERVER"] = server.address
        return server

    def test_a_password_that_is_refused_slowly_is_sent_once(self, plugin, server):
        env = {"ARGOCD_AUTH_PASSWORD": "an-old-password"}
        with server.hold():
            holder = plugin.start("argocd", *PATIENT, env=env)
            plugin.wait_until(lambda: server.requests)
            waiter = plugin.start("argocd", *PATIENT, env=env)
            plugin("argocd", "--timeout", "600ms", env=env).failed(
                24, "another run", "once that run has ended")
            wait_until_queued(plugin, [waiter])
        holder.wait().failed(27)
        waiter.wait().failed(27)
        assert len(server.requests) == 1

    def test_runs_go_side_by_side_once_the_password_has_worked(self, plugin, server):
        server.script(lambda server, request: server.handle(request))
        server.always(only_together(3))
        with server.hold():
            runs = [plugin.start("argocd", "--no-cache", *PATIENT,
                                 env={"ARGOCD_AUTH_PASSWORD": server.password}) for _ in range(4)]
            wait_until_queued(plugin, runs)
        assert len({run.wait().token for run in runs}) == 4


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
        assert result.code in (0, 24)

    def test_does_not_keep_a_valid_token_from_them(self, stop_a_holder, login, plugin, workload):
        login().succeeded()
        move_clock(plugin, 11 * 60)
        stop_a_holder()
        result = login("--timeout", "60s")
        assert whose(result) == workload.client_id

    def test_does_not_keep_the_token_from_being_renewed(self, stop_a_holder, login, plugin):
        old = login().token
        move_clock(plugin, 31)
        stop_a_holder()
        [lock] = plugin.cache.glob("tokens/*.lock")
        process, began = lock.read_text().split()
        lock.write_text(f"{process} {int(began) - 60_000}")
        assert login().token != old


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
