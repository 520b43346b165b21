"""Keep ITK quiet."""

import os
import threading
from pathlib import Path


class _Silence:
    """Silences ITK's readers, which print pages from C++ before they raise. Several threads can be inside at once."""

    def __init__(self) -> None:
        self._lock, self._inside, self._stderr = threading.Lock(), 0, -1

    def __enter__(self) -> None:
        with self._lock, Path(os.devnull).open("wb") as sink:
            if not self._inside:
                self._stderr = os.dup(2)
                os.dup2(sink.fileno(), 2)
            self._inside += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._inside -= 1
            if not self._inside:
                os.dup2(self._stderr, 2)
                os.close(self._stderr)


silence = _Silence()
