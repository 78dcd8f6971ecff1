"""`explain`, which tells of a code what a failure with that code tells."""

import re
from pathlib import Path

import pytest

EXIT_CODES = [1, *range(20, 32)]
ROOT = Path(__file__).parents[3]


def test_every_exit_code_is_listed_explained_and_in_the_guide(plugin):
    listed = {int(line.split()[0]) for line in plugin("explain").succeeded().stdout.splitlines()}
    assert listed - {0} == set(EXIT_CODES)
    guide = (ROOT / "docs/exit-codes.md").read_text()
    for code in EXIT_CODES:
        text = plugin("explain", code).succeeded().stdout
        assert text.startswith(f"exit {code}: ") and "\n  help " in text
        assert f"\n| {code} |" in guide


@pytest.mark.parametrize("cloud", ["azure", "aws", "gcp"])
def test_every_code_of_a_catalogue(plugin, cloud):
    catalogue = (ROOT / f"src/providers/{cloud}/errors.cpp").read_text()
    codes = set(re.findall(r'\{"(\w+)", Exit::', catalogue))
    text = plugin("explain", *codes).succeeded().stdout
    assert codes and codes == set(re.findall(rf"^(\w+) \({cloud}, exit \d+\): ", text, re.M))


@pytest.mark.parametrize("question", ["AADSTS700213", "aadsts700213", "700213",
                                      "error: AADSTS700213: No matching record"])
def test_it_says_what_the_failure_says(clinic, plugin, question):
    clinic.workload.rotate(sub="someone-else")
    finding, = clinic.examine(clinic.azure()).findings
    lines = plugin("explain", question).succeeded().stdout.splitlines()
    assert len(lines) == 2 and lines[0].startswith("AADSTS700213 (azure, exit 27): ")
    assert lines[1].endswith(finding["help"])


def test_the_message_of_argo_cds_ui(plugin):
    text = plugin("explain", 'Get "https://10.0.0.1/version?timeout=32s": getting credentials: '
                  "exec: executable argocd-k8s-auth failed with exit code 26").succeeded().stdout
    assert text.startswith("exit 26: ") and "AADSTS700016" in text and "exit 2:" not in text


def test_an_unknown_code(plugin):
    plugin("explain", "99").failed(1, "`explain` alone")
    plugin("explain", "AccesDenied").failed(1, "did you mean AccessDenied?")


def test_every_message_of_the_troubleshooting_page(plugin):
    table = (ROOT / "docs/troubleshooting.md").read_text().partition("## Other messages")[2]
    rows = [line.split(" | ") for line in table.splitlines() if line.startswith("| `")]
    assert len(rows) > 15
    answers = set()
    for row in rows:
        causes = {plugin("explain", f'Get "https://10.0.0.1/version": {message}').succeeded()
                  .stdout.partition('": ')[2] for message in re.findall(r"`([^`]+)`", row[0])}
        assert len(causes) == 1 and "\n  help " in min(causes), row[0]
        answers |= causes
    assert len(answers) == len(rows)


def test_only_a_cluster_that_is_not_found_is_blamed_on_its_secret(plugin):
    line = r'{"msg":"error getting cluster: cluster \"https://10.0.0.1\" not found"}'
    assert "lacks the label" in plugin("explain", line).succeeded().stdout
    plugin("explain", 'secret "tls" not found').failed(1)


def test_our_own_log_line_on_stdin(plugin):
    line = plugin("azure").failed(21).stderr
    assert plugin("explain", "-", stdin=line).succeeded().stdout.startswith("exit 21: ")
