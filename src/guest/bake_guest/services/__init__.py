"""A systemctl and a service manager for containers with no systemd.

This package is also copied into images on its own, so it uses relative imports and only Python 3.9's standard library.
Salt runs systemctl about ten times for one state: whatever a query imports must stay clear of re, typing and enum.
"""
