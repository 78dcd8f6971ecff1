"""Compares `doctor`'s verdicts with a client's."""

import re
from dataclasses import dataclass

# Where `doctor` takes a missing program for a failure.
IN_POD = {"KUBERNETES_SERVICE_HOST": "127.0.0.1"}


@dataclass
class Verdicts:
    refusal: str  # the client's; empty when it can use the cluster
    lint: dict  # the cluster in each of doctor's JSON reports
    connect: dict

    @property
    def is_clean(self):
        return not self.refusal and self.lint["status"] == self.connect["status"] == "pass"

    def __str__(self):
        findings = [finding["message"] for step in self.connect["steps"]
                    for finding in step["findings"]]
        return (f"lint {self.lint['status']}, connect {self.connect['status']} {findings[:2]}; "
                f"the client: {self.refusal[-200:] or 'works'}")


def disagreements(verdicts, needs_connection, misread):
    """Both lists hold patterns of case names, and each pattern must be needed.

    `needs_connection`: the file alone does not show the fault, so --lint may pass it.
    `misread`: the client works, but not as the author meant, so doctor fails it on purpose.
    """
    unused = {*needs_connection, *misread}

    def is_excused(name, patterns):
        matching = {pattern for pattern in patterns if re.search(pattern, name)}
        unused.difference_update(matching)
        return bool(matching)

    def agrees(name, verdict):
        lint, connect = (each["status"] == "failure" for each in (verdict.lint, verdict.connect))
        if not verdict.refusal:
            return not (lint or connect) or is_excused(name, misread)
        return connect and (lint or is_excused(name, needs_connection))

    found = [f"{name} -> {verdict}" for name, verdict in verdicts.items()
             if not agrees(name, verdict)]
    return found + [f"no case needs the exception {pattern}" for pattern in unused]
