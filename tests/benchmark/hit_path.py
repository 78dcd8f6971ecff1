"""Rewrites cmake/hit-path.ld from the code that cached logins run. It needs valgrind.

    cmake/build-static.sh && PYTHONPATH=tests python3 -m benchmark.hit_path
"""

from __future__ import annotations

import bisect
import re
import subprocess
import tempfile
from pathlib import Path

from benchmark import logins
from benchmark.bench import Bench, Job
from standins.entra import AKS_SERVER_ID
from support.programs import BINARY

SCRIPT = Path(__file__).parents[2] / "cmake/hit-path.ld"
LINK_MAP = BINARY.parent / "static-amd64/argocd-k8s-auth.map"
VALGRIND_LOAD_ADDRESS = 0x108000
LARGEST_SECTION = 64 * 1024  # moving a larger one would gain nothing

HEAD = """\
/* Written by tests/benchmark/hit_path.py. It gathers the code that a cache hit runs: the kernel
   maps 64 KiB around each page that is touched, so scattered code costs both time and memory. A
   name that is missing here, or matches nothing, costs a little of each and breaks nothing. */
SECTIONS {
  .text.hit_path : {
    *(.text.startup .text.startup.*)
    *libc.a:dl-object.o(.text) *libc.a:dl-lookup*.o(.text) *libc.a:dl-misc.o(.text)
    *libc.a:*-evex*.o(.text.evex) /* valgrind hides both the vDSO and AVX-512 */
"""
TAIL = """\
  }
}
INSERT BEFORE .text;

SECTIONS {
  .rodata.hit_path : {
    *libk8s_auth_*.a:*(.rodata .rodata.*) *libc.a:*(.rodata .rodata.*)
    *libstdc++.a:*(.rodata .rodata.*) *libfmt.a:*(.rodata .rodata.*)
  }
}
INSERT AFTER .rodata;
"""


def addresses_run(job: Job, log: Path) -> set[int]:
    command = [str(word) for word in job.command]
    env = {name: str(value) for name, value in job.env.items()}
    tracer = ["/usr/bin/valgrind", "--tool=lackey", "--trace-superblocks=yes",
              "--vex-guest-chase=no", f"--log-file={log}"]
    for line in command, tracer + command:  # the first run fills the cache
        subprocess.run(line, env=env, check=True, stdout=subprocess.DEVNULL)
    return {int(address, 16) - VALGRIND_LOAD_ADDRESS
            for address in re.findall(r"^SB (\w+)", log.read_text(), re.MULTILINE)}


def pattern_for(section: str, source: str) -> str:
    if function := re.match(r"\.text\.(_\w+)", section):
        return f"*(.text.{function[1][:110]}*)"  # the rest of a longer name seldom matters
    return f"*{Path(source).name.replace('(', ':').rstrip(')')}({section})"


def main() -> None:
    placed = LINK_MAP.read_text().partition("Linker script and memory map")[2]
    sections = sorted(
        (int(start, 16), int(size, 16), name, source) for name, start, size, source
        in re.findall(r"^ (\.text\S*)\s+0x(\w+)\s+0x(\w+) (\S+)", placed, re.MULTILINE))
    starts = [section[0] for section in sections]
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), 1)
        with bench.entra() as entra:
            pod = {**bench.new_user(), **logins.pod_env(bench, entra),
                   "KUBERNETES_EXEC_INFO": '{"spec": {"interactive": false}}'}
            jobs = [Job([BINARY, "azure"], pod),
                    Job([BINARY, "azure"], logins.azurecli_env(bench, bench.new_folder())),
                    Job([BINARY, "get-token", "-l", "workloadidentity", "--server-id",
                         AKS_SERVER_ID], pod),
                    Job([BINARY, "aws", "--cluster-name", "prod"], logins.aws_env(bench))]
            lines: list[str] = []
            for job in jobs:  # each login's own code follows the code that all of them run
                run = {sections[bisect.bisect(starts, address) - 1]
                       for address in addresses_run(job, Path(folder) / "trace")}
                patterns = {pattern_for(name, source) for _, size, name, source in run
                            if size <= LARGEST_SECTION and not name.startswith(".text.startup")}
                lines += sorted(patterns - set(lines))
    SCRIPT.write_text(HEAD + "".join(f"    {line}\n" for line in lines) + TAIL)


if __name__ == "__main__":
    main()
