"""The completions in the real shells, and the man page in a real formatter."""

import re

import pytest

PROGRAM = "argocd-k8s-auth"

# Each shell is typed at through a terminal, or asked, and prints one candidate a line.
BASH = r"""
source <(argocd-k8s-auth completion bash)
compopt() { case $2 in default) compgen -f -- "$current";; *) compgen -d -- "$current";; esac; }
line=${1/=/ = }
read -ra COMP_WORDS <<<"$line"
[[ $line != *' ' ]] || COMP_WORDS+=('')
COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
read -r _ _ function _ < <(complete -p argocd-k8s-auth)
$function argocd-k8s-auth "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
printf '%s\n' "${COMPREPLY[@]}"
"""
ZSH = r"""
mkdir -p $TMPDIR/functions
argocd-k8s-auth completion zsh >$TMPDIR/functions/_argocd-k8s-auth
cat >$TMPDIR/setup <<'END'
fpath=($TMPDIR/functions ${^fpath}(N))
autoload compinit && compinit -u -d $TMPDIR/dump
compadd() {
  local -a found
  if (( ! ${@[(I)-[ODA]]} )); then
    builtin compadd -O found "$@"
    print -rl -- $found >>$TMPDIR/found
  fi
  builtin compadd "$@"
}
leave() { exit }
comppostfuncs=(leave)
END
: >$TMPDIR/found
zmodload zsh/zpty
zpty shell zsh -fi
zpty -w shell "source $TMPDIR/setup; print READY\$?"
zpty -r shell output '*READY0*'
zpty -wn shell "$1"$'\t'
while zpty -r shell output; do :; done
cat $TMPDIR/found
"""
FISH = "argocd-k8s-auth completion fish | source; complete -C $argv[1] | cut -f1"
POWERSHELL = """
argocd-k8s-auth completion powershell | Out-String | Invoke-Expression
(TabExpansion2 $args[0] $args[0].Length).CompletionMatches.CompletionText |
    Where-Object { -not $_.EndsWith(' ') } | ForEach-Object { $_ -replace '^\\./' }
"""


@pytest.fixture(params=["bash", "zsh", "fish", "pwsh"])
def complete(request, plugin, peer):
    """`complete("azure --out")` is the set of what the shell offers."""
    script = {"bash": ["-c", BASH, "bash"], "zsh": ["-fc", ZSH, "zsh"],
              "fish": ["--no-config", "-c", FISH],
              "pwsh": ["-NoProfile", "-CommandWithArgs", POWERSHELL]}[request.param]

    def offered(line):
        result = plugin.run(peer(request.param), *script, f"{PROGRAM} {line}").succeeded()
        assert result.stderr == ""
        return {word.rpartition("=")[2].rstrip("/") for word in result.stdout.split()}
    return offered


def flags_in(text):
    return set(re.findall(r"(?<![\w-])--[a-z][a-z-]*", text))


def listed_commands(plugin):
    listing = plugin("--help").succeeded().stdout.split("Commands:\n")[1].split("\n\n")[0]
    return {line.split()[0] for line in listing.splitlines()}


def test_commands_are_those_of_the_help(complete, plugin):
    assert {word for word in complete("") if not word.startswith("-")} == listed_commands(plugin)


def test_flags_are_the_commands_own(complete):
    assert complete("aws --role-a") == {"--role-arn"}
    assert complete("azure --role-a") == set()
    assert complete("--cluster-s") == {"--cluster-secret"}


@pytest.mark.parametrize("line", ["azure --output t", "azure --output=t", "gcp -v -o t"])
def test_choices(complete, line):
    assert complete(line) == {"token", "terraform"}


def test_operands(complete):
    assert complete("cache cl") == {"clear"}


def test_files_only_where_one_is_wanted(complete, plugin):
    (plugin.home / "prod.yaml").touch()
    (plugin.home / "programs").mkdir()
    assert complete("azure --cluster-secret pro") == {"prod.yaml", "programs"}
    assert complete("doctor pro") == {"prod.yaml", "programs"}
    assert complete("install pro") == {"programs"}
    assert complete("azure --client-id pro") == set()


@pytest.mark.parametrize("words", [[], ["tcsh"], ["bash", "zsh"]])
def test_an_unknown_shell_is_wrong_usage(plugin, words):
    plugin("completion", *words).failed(1, "bash, zsh, fish or powershell")


def test_the_man_page_is_sound_and_has_every_command_flag_and_code(plugin, peer):
    source = plugin("manual").succeeded().stdout
    findings = plugin.run(peer("mandoc"), "-Tlint", "-Wwarning", stdin=source).stdout
    # A date would make two builds of one source differ.
    assert [line for line in findings.splitlines() if "missing date" not in line] == []

    shown = plugin.run(peer("mandoc"), "-Tascii", "-Owidth=1000", stdin=source).succeeded().stdout
    page = re.sub(".\b", "", shown)
    for command in listed_commands(plugin):
        assert re.search(rf"^   {command}\b", page, re.MULTILINE)
        assert flags_in(plugin(command, "--help", "-v").stdout) - {"--help"} <= flags_in(page)
    assert "AZURE_FEDERATED_TOKEN_FILE" in page
    for code in (1, *range(20, 32)):
        assert re.search(rf"^ +{code} +\w", page, re.MULTILINE)
