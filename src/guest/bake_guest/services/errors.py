from __future__ import annotations


class ServiceError(Exception):
    """A failure to print as it is, with the exit status that systemctl gives it."""

    def __init__(self, message: str, status: int = 1) -> None:
        super().__init__(message)
        self.status = status
