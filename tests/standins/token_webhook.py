"""The webhook that an API server asks about bearer tokens, as on EKS and GKE."""

from __future__ import annotations

import contextlib
from typing import Callable, Iterator, Optional

from standins.pki import Certificate
from standins.server import Reply, Request, StandIn

Verifier = Callable[[str], Optional[str]]  # from a token to its user name, or None to refuse it


class TokenWebhook(StandIn):
    def __init__(self, certificate: Certificate) -> None:
        super().__init__(certificate)
        self._verifiers: list[Verifier] = []

    @contextlib.contextmanager
    def accepting(self, verifier: Verifier) -> Iterator[None]:
        """Asks `verifier` about each token until the block ends."""
        self._verifiers.append(verifier)
        try:
            yield
        finally:
            self._verifiers.remove(verifier)

    def handle(self, request: Request) -> Reply:
        review = request.json
        users = (verifier(review["spec"]["token"]) for verifier in self._verifiers)
        user = next(filter(None, users), None)
        status = {"authenticated": True, "user": {"username": user}} if user else {}
        return Reply.json({"apiVersion": review["apiVersion"], "kind": "TokenReview",
                           "status": status})
