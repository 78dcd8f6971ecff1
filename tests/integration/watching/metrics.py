"""Reading what `doctor --output prometheus` prints."""

import re

PREFIX = "argocd_k8s_auth_"


def series(text, metric):
    """The (labels, value) of each series of one metric."""
    found = re.findall(rf"^{PREFIX}{metric}\{{(.*)\}} (\S+)$", text, re.MULTILINE)
    return [({name: re.sub(r"\\(.)", r"\1", value)
              for name, value in re.findall(r'(\w+)="((?:\\.|[^"\\])*)"', labels)}, float(number))
            for labels, number in found]


def by_name(text, metric):
    return {labels["name"]: value for labels, value in series(text, metric)}
