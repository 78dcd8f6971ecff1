"""Runs Windows programs under Wine."""

from __future__ import annotations

import contextlib
import re
import shutil
import subprocess
from pathlib import Path
from typing import Any, Iterator, Sequence

from support.plugin import Environment, Plugin, Running

# Wine takes these from its own names for them.
_RENAMED = {"PATH": "WINEPATH", "HOME": "WINEHOME", "TEMP": "WINETEMP"}


def windows_path(path: object) -> str:
    """Wine's drive Z: is this machine's root."""
    return "Z:" + str(path).replace("/", "\\")


class Wine:
    """One installation of Windows, whose server runs in our network namespace."""

    def __init__(self, prefix: Path) -> None:
        self.prefix = prefix
        self.env = {"WINEPREFIX": str(prefix), "WINEDEBUG": "-all", "LANG": "C.UTF-8",
                    "WINEDLLOVERRIDES": "mscoree,mshtml,winemenubuilder.exe="}

    def call(self, *command: object) -> None:
        subprocess.run([str(word) for word in command], check=True, timeout=600,
                       env={**self.env, "PATH": "/usr/bin:/bin", "HOME": str(self.prefix)},
                       stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL,
                       stderr=subprocess.DEVNULL)

    def registry(self, *words: object) -> None:
        self.call("wine", "reg", *words, "/f")


@contextlib.contextmanager
def running(prefix: Path) -> Iterator[Wine]:
    wine = Wine(prefix)
    wine.call("wineserver", "--persistent")
    try:
        wine.call("wine", "wineboot", "--init")
        # These would override the folders that each test gives its programs.
        wine.registry("delete", r"HKCU\Volatile Environment")
        wine.registry("delete", r"HKCU\Environment")
        wine.registry("delete",
                      r"HKLM\System\CurrentControlSet\Control\Session Manager\Environment",
                      "/v", "TEMP")
        yield wine
    finally:
        wine.call("wineserver", "--kill")
        shutil.rmtree(prefix, ignore_errors=True)  # it is 700 MB


class WindowsPlugin(Plugin):
    """Runs an .exe under Wine, with each of this machine's paths as Windows would write it.

    The home has a space and two scripts in its name. Any other program runs as it is.
    """

    def __init__(self, wine: Wine, binary: Path, folder: Path, ca_file: Path,
                 dead_port: int) -> None:
        super().__init__(binary, folder / "Юля 山田", ca_file, dead_port)
        self.wine, self.helper = wine, binary.with_name("test-helper.exe")
        (self.bin / "argocd-k8s-auth").unlink()
        (self.bin / "argocd-k8s-auth.exe").symlink_to(binary)
        self.cache = self.home / "AppData/Local/argocd-k8s-auth"
        self._temporary = re.compile(rf"(^|^[\w-]+[=:])({re.escape(str(folder.parent))}/.*)")
        self.env.update(PATH=self.bin, HOME=None, TMPDIR=None, USERPROFILE=self.home, TEMP=self.tmp)

    def start(self, *args: object, program: object = None, env: Environment | None = None,
              wrapper: Sequence[object] = (), **options: Any) -> Running:
        if not str(program or self.binary).endswith(".exe"):
            return super().start(*args, program=program, wrapper=wrapper, **options,
                                 env={"PATH": f"{self.bin}:/usr/bin:/bin", "HOME": self.home,
                                      **(env or {})})
        theirs = {_RENAMED.get(name, name): self.for_windows(value)
                  for name, value in self.environment(env).items()}
        return super().start(*map(self.for_windows, args), program=program, **options,
                             wrapper=[*wrapper, shutil.which("wine")],
                             env={**dict.fromkeys(self.env), **theirs, **self.wine.env,
                                  "HOME": None})

    def for_windows(self, value: object) -> str:
        return self._temporary.sub(lambda found: found[1] + windows_path(found[2]), str(value))

    def batch_file(self, path: Path, *lines: str) -> Path:
        """Its lines are ASCII, as cmd.exe reads an old code page. %HELPER% is test-helper."""
        self.env["HELPER"] = windows_path(self.helper)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes("".join(f"{line}\r\n" for line in ("@echo off", *lines)).encode("ascii"))
        return path
