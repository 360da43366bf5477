"""Who may reach the app, and what its process may log."""
