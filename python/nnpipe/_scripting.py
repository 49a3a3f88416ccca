"""What a script or a decoder of the user's is given, and may give back."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._results import Detection, Frame


@dataclass(frozen=True)
class DecoderContext:
    """The size of the model's input, the names of its outputs, and the least score that counts."""

    width: int
    height: int
    names: list[str]
    threshold: float


@dataclass(eq=False)
class ClassMap:
    """Rows x columns of class ids, which a decoder gives for the model's whole input."""

    ids: ArrayLike


class ScriptFrame(Frame):
    """What `process()` is given. Its `picture` is fetched when it is first read."""

    _fetch_picture: Callable[[], NDArray[np.uint8]] | None
    _raise: Callable[[str, Detection | None, dict[str, Any]], None] | None

    def __getattr__(self, name: str) -> Any:
        if name != "picture":
            raise AttributeError(f"A frame has no '{name}'")
        if not self._fetch_picture:
            raise RuntimeError("The picture of an earlier frame is gone. Read it in process()")
        self.picture = self._fetch_picture()
        return self.picture

    def raise_event(
        self, name: str, detection: Detection | None = None, /, **attributes: Any
    ) -> None:
        """Adds an event to this frame's results, about one of its detections if that is given."""
        if not self._raise:
            raise RuntimeError("An earlier frame takes no event. Raise it on the present one")
        self._raise(name, detection, attributes)
