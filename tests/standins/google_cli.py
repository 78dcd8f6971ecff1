"""A quick gcloud: the real one's layout and files, and a script that prints a prepared answer."""

from __future__ import annotations

import json
import secrets
import time
from pathlib import Path
from typing import Any

# The real launcher's length, which every cache hit reads.
_LAUNCHER_BYTES = 6500


class FakeGcloud:
    """Installs itself under `scratch`, with a link in `on_path`, and signs `account` in."""

    def __init__(self, scratch: Path, on_path: Path, home: Path, account: str) -> None:
        self.installation, self.folder = scratch / "google-cloud-sdk", home / ".config/gcloud"
        self._answer, self._runs = scratch / "gcloud-answer", scratch / "gcloud-runs"
        self.program = self.installation / "bin/gcloud"
        self.token = f"ya29.{secrets.token_urlsafe(60)}"
        self.refresh_token = ""
        _write(self.program, f"#!/bin/sh\necho \"$*\" >>'{self._runs}'\n"
               f"exec /bin/cat '{self._answer}'\n# in place of /lib/gcloud.py"
               .ljust(_LAUNCHER_BYTES, "#"))
        self.program.chmod(0o755)
        (on_path / "gcloud").symlink_to(self.program)
        _write(self.installation / "properties", "[core]\ndisable_usage_reporting = True\n")
        _write(self._runs, "")
        self.sign_in(account)
        self.configure(f"[core]\naccount = {account}\n")
        self.answer(account)

    @property
    def runs(self) -> list[str]:
        """The arguments of each run."""
        return self._runs.read_text().splitlines()

    def sign_in(self, account: str, **credential: Any) -> Path:
        self.refresh_token = f"1//{secrets.token_urlsafe(75)}"
        return _write(self.folder / f"legacy_credentials/{account}/adc.json", json.dumps(
            credential or {"type": "authorized_user", "refresh_token": self.refresh_token}))

    def configure(self, text: str, name: str = "default") -> None:
        """Writes a configuration and activates it."""
        _write(self.folder / f"configurations/config_{name}", text)
        _write(self.folder / "active_config", name)

    def answer(self, account: str, auth: dict[str, str] | None = None, **credential: Any) -> None:
        expiry = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + 3600))
        _write(self._answer, json.dumps({
            "configuration": {"properties": {"core": {"account": account}, "auth": auth or {}}},
            "credential": {"access_token": self.token, "token_expiry": expiry, **credential}}))


def _write(path: Path, text: str) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path
