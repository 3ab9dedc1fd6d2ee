from __future__ import annotations


class Error(Exception):
    """A refusal or a failure, in words for the user. `status` is HTTP's, or 0 if no master answered."""

    def __init__(self, message: str, status: int = 400) -> None:
        super().__init__(message)
        self.status = status

    @property
    def is_transient(self) -> bool:
        """Whether the same call may succeed later with nobody's help."""
        return self.status in (0, 429, 502, 503, 504)
