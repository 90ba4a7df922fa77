"""Who may come in, what they did, and keeping the workspace safe: backup and erasure."""
