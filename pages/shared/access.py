"""Who is using the page, and what she may do."""

import streamlit as st

from core.errors import InputError


def signed_in_user() -> str | None:
    """Her e-mail address where the app is shared; None on a single user's own machine."""
    return None


def is_administrator() -> bool:
    """Whether she may train, activate or delete models, and name folders on the server."""
    return True


def require_administrator(task: str) -> None:
    """Stop the page for anyone else. `task` completes "Only an administrator can ..."."""
    if not is_administrator():
        raise InputError(f"Only an administrator can {task}.")


def owner() -> str:
    """Names this user's browser, so that her jobs can be found again after a reload."""
    return st.context.cookies.get("_streamlit_xsrf", "")
