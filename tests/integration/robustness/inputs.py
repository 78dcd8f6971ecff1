"""Finds the inputs of a login, and gives each another value of the same shape.

The shape is kept so that a changed run reaches the cache, and does not end as a usage error.
"""

import base64
import json
import os
import re
from dataclasses import dataclass, replace
from pathlib import Path

from standins import jwt, pki
from support.manifests import b64

_JWT = re.compile(r"eyJ[\w-]+\.[\w-]+\.[\w-]+")
_FIELDS = (re.compile(r'"(?P<name>\w+)": ?"(?P<value>[^"]+)"'),  # JSON, also inside a script
           re.compile(r"^[ -]*(?P<name>[\w-]+)(?: =|:) (?P<value>.+)$", re.MULTILINE))  # INI, YAML
_PEM = re.compile(r"-----BEGIN (?P<name>[A-Z ]+)-----.+?-----END [A-Z ]+-----\n", re.DOTALL)


@dataclass(frozen=True)
class Inputs:
    args: tuple[str, ...]
    env: dict[str, str]
    files: dict[Path, str]

    @staticmethod
    def of(trial):
        """Call it before the first run: every file that the recipe has written is an input."""
        plugin = trial.plugin
        files = [path for path in plugin.home.parent.rglob("*")
                 if path.is_file() and not path.is_symlink() and plugin.tmp not in path.parents]
        return Inputs(tuple(map(str, trial.login.args)),
                      {name: str(value) for name, value in trial.login.env.items()},
                      {path: path.read_text() for path in files})

    def reread(self):
        return replace(self, files={path: path.read_text() for path in self.files})

    def write_files(self):
        """A file keeps its times, so that only its content can make the difference."""
        for path, text in self.files.items():
            if path.read_text() != text:
                status = path.stat()
                path.write_text(text)
                os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))

    def replacing(self, old, new):
        return Inputs(tuple(arg.replace(old, new) for arg in self.args),
                      {name: value.replace(old, new) for name, value in self.env.items()},
                      {path: text.replace(old, new) for path, text in self.files.items()})

    def with_file(self, path, text):
        return replace(self, files={**self.files, path: text})

    def changes(self):
        """Yields the name of an input, and these inputs with that one changed."""
        for index, arg in enumerate(self.args[1:], 1):
            before, after = self.args[:index], self.args[index + 1:]
            if not arg.startswith("--"):
                for value in other_values(arg):
                    yield before[-1], replace(self, args=(*before, value, *after))
            elif not after or after[0].startswith("--"):
                yield arg, replace(self, args=before + after)
        for name, old in self.env.items():
            for value in other_values(old):
                yield name, replace(self, env={**self.env, name: value})
        for path, old in self.files.items():
            for name, text in other_contents(old):
                yield name or path.name, self.with_file(path, text)


def other_contents(text):
    """Yields the name of a field of a file, or "", and the file with that field changed."""
    fields = [(match["name"], match.span("value"))
              for pattern in _FIELDS for match in pattern.finditer(text)]
    fields = fields or [(match["name"], match.span()) for match in _PEM.finditer(text)]
    if not fields and not text.startswith("#!"):
        fields = [("", (0, len(text.rstrip())))]
    for name, (start, end) in fields:
        for value in other_values(text[start:end]):
            yield name, text[:start] + value + text[end:]


def forgeries(text):
    """The text with one of its tokens signed by another key, for each token that it holds."""
    return [text.replace(token, jwt.sign(jwt.claims(token), pki.rsa_key("forger")))
            for token in _JWT.findall(text)]


def other_values(value):
    if value.startswith("/") and Path(value).exists():
        return []  # a path counts through its file
    if _JWT.fullmatch(value):
        claims = jwt.claims(value)
        head, body, signature = value.split(".")
        changes = [{name: json.loads(_nudged(json.dumps(claims[name])))}
                   for name in ("iss", "sub", "aud") if name in claims]
        changes += [{"environment": "review"}, {"nbf": claims.get("exp", 0) - 1}]
        bodies = [jwt.b64url(json.dumps({**claims, **each}, separators=(",", ":")).encode())
                  for each in changes]
        return [*(f"{head}.{each}.{signature}" for each in bodies), *forgeries(value),
                f"{head}.{body}.", value[:-8]]
    if value.startswith("-----BEGIN CERTIFICATE"):
        return [pki.root(key=pki.rsa_key("client")).pem.decode()]
    if value.startswith("-----BEGIN PRIVATE KEY"):
        pem = pki.key_pem(pki.rsa_key("forger")).decode()
        return [pem if "\n" in value else pem.replace("\n", "\\n")]
    if value.startswith(b64("-----BEGIN")[:12]):
        return [b64(pem) for pem in other_values(base64.b64decode(value).decode())]
    if "127.0.0.1" in value:
        # The same stand-in under another name, since a port that refuses would be tried for long.
        account = [value.replace("@", "2@")] if "@" in value else []
        return [value.replace("127.0.0.1", "localhost"), *account]
    return [_nudged(value)]


def _nudged(text):
    """Changes the last letter or digit to another of its kind. Hex stays hex."""
    def other(match):
        first, second = "12" if match[0].isdigit() else "AB" if match[0].isupper() else "ab"
        return second if match[0] == first else first

    return re.sub(r"[^\W_](?=[\W_]*$)", other, text)
