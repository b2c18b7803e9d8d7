"""What a submission's kernel prints to."""

from ipykernel.iostream import OutStream

MOST_HELD = 1_000_000  # characters


class Stream(OutStream):
    """Waits for its text to be sent once there is much of it, so that the grader sees it in time.

    IPython's own sends five times a second. By then a loop can have printed hundreds of megabytes,
    which take many seconds to send, and which count as the student's memory while they wait.
    """

    _held = 0

    def write(self, string: str) -> int | None:  # type: ignore[override]
        written = super().write(string)
        self._held += len(string)
        if self._held > MOST_HELD:
            self._held = 0
            self.flush()
        return written
