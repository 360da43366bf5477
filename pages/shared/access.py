"""Who is using the page, and what she may do. The gate in core/server has already let her in."""

import streamlit as st

from core.errors import InputError
from core.server import sessions
from core.server.policy import current_policy


def signed_in_user() -> str | None:
    """Her e-mail address where the app is shared; None on a single user's own machine."""
    policy = current_policy()
    if policy is None:
        return None
    if user := sessions.user_of(st.context.cookies.get(sessions.COOKIE), policy):
        return user
    raise InputError("Your session has ended. Reload the page to sign in again.")


def is_administrator() -> bool:
    """Whether she may train, activate or delete models, and name folders on the server."""
    policy = current_policy()
    return policy is None or policy.trusts(signed_in_user() or "")


def require_administrator(task: str) -> None:
    """Stop the page for anyone else. `task` completes "Only an administrator can ..."."""
    if not is_administrator():
        raise InputError(f"Only an administrator can {task}.")


def owner() -> str:
    """Names this user, or else her browser, so that her jobs can be found after a reload."""
    name = signed_in_user() or st.context.cookies.get(sessions.COOKIE)
    return (
        name
        if isinstance(name, str)
        else st.session_state.setdefault("owner", sessions.new_token())
    )
