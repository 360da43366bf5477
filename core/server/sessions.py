"""Who is signed in. Sessions live in memory, so a restart signs everyone out."""

import secrets
import time

from .policy import Policy

COOKIE = "gynrisk"

_signed_in: dict[str, tuple[str, float]] = {}  # token: user, and when her session ends


def new_token() -> str:
    return secrets.token_urlsafe(32)


def sign_in(user: str, policy: Policy) -> str:
    for token, (_, ends) in list(_signed_in.items()):
        if ends < time.time():
            sign_out(token)
    token = new_token()
    _signed_in[token] = (user, time.time() + 3600 * policy.session_hours)
    return token


def sign_out(token: str | None) -> None:
    _signed_in.pop(token or "", None)


def user_of(token: str | None, policy: Policy) -> str | None:
    """The token's user, while her session lasts and she is still on the list."""
    user, ends = _signed_in.get(token or "", ("", 0.0))
    return user if time.time() < ends and policy.admits(user) else None
