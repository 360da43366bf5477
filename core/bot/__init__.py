"""Recurrence of borderline ovarian tumours."""
