"""The commands that the `salt` states install: salt-entrypoint, salt-health, salt-certificates and salt-syndicd."""
