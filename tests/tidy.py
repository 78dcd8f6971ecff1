"""Runs clang-tidy on each unit that has changed since it last passed.

Each line of standard input has a build folder, a configuration file and a unit of that build.
"""

import argparse
import hashlib
import json
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def output_of(*command: str) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def compile_command(tree: str, unit: str) -> list[str]:
    commands = json.loads(Path(tree, "compile_commands.json").read_text())
    (command,) = [each["command"] for each in commands
                  if Path(each["file"]).resolve() == Path(unit).resolve()]
    return shlex.split(command)


def digest_of_inputs(command: list[str], configuration: str) -> str:
    """Of all that decides the verdict: the linter, its rules, the flags and every file read."""
    at = command.index("-o")
    rule = output_of(*command[:at], *command[at + 2:], "-M", "-w")
    digest = hashlib.sha256((output_of("clang-tidy", "--version") + str(command)).encode())
    sources = shlex.split(rule.replace("\\\n", " "))[1:]
    for name in (__file__, ".clang-tidy", configuration, *sources):
        digest.update(hashlib.sha256(Path(name).read_bytes()).digest())
    return digest.hexdigest()


def passes(line: str, passed: Path) -> bool:
    tree, configuration, unit = line.split()
    command = compile_command(tree, unit)
    mark = passed / digest_of_inputs(command, configuration)
    if mark.exists():
        return True
    target = output_of(command[0], "-dumpmachine").strip()
    result = subprocess.run(["clang-tidy", "-p", tree, "--quiet", f"--config-file={configuration}",
                             f"--extra-arg=--target={target}", unit], check=False, text=True,
                            stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    if result.returncode == 0:
        mark.touch()
    else:
        print(result.stdout, flush=True)
    return result.returncode == 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("passed", type=Path, help="a folder that remembers what has passed")
    parser.add_argument("jobs", type=int)
    options = parser.parse_args()
    options.passed.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(options.jobs) as pool:
        verdicts = list(pool.map(lambda line: passes(line, options.passed), sys.stdin))
    sys.exit(0 if all(verdicts) else 1)


if __name__ == "__main__":
    main()
