"""Runs the Entra stand-in as a process: PYTHONPATH=tests python3 -m standins.demo FOLDER

FOLDER receives `ca.pem`, a service account `token`, and last of all `env`, whose NAME=value lines
are the variables that the workload identity webhook would inject. SIGTERM or SIGINT ends it.
"""

import argparse
import signal
from pathlib import Path

from standins import pki
from standins.entra import TENANT, Entra
from standins.workload import CONTROLLER, Workload

CLIENT_ID = "2f6b8a15-c7d3-4e92-9a40-71b5d3c8e6f2"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--port", type=int, default=0, help="default: any free one")
    parser.add_argument("--tenant", default=TENANT)
    parser.add_argument("--client-id", default=CLIENT_ID)
    parser.add_argument("--subject", default=CONTROLLER)
    options = parser.parse_args()

    stop_signals = {signal.SIGTERM, signal.SIGINT}
    signal.pthread_sigmask(signal.SIG_BLOCK, stop_signals)
    folder = options.folder.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    ca = pki.root()
    ca.write(folder / "ca.pem")
    with Entra(ca.leaf(), options.tenant, port=options.port) as entra:
        workload = Workload(entra, folder / "token", options.subject, options.client_id)
        draft = folder / "env.draft"
        draft.write_text("".join(f"{name}={value}\n" for name, value in workload.env.items()))
        draft.rename(folder / "env")
        signal.sigwait(stop_signals)


if __name__ == "__main__":
    main()
