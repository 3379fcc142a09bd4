"""The commands that the `salt` states install: salt-entrypoint, salt-health and salt-certificates."""
