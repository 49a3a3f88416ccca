"""Masks and depth maps, which have a resolution of their own."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._results import Box


class Grid(NamedTuple):
    """The cells are stretched over `extent` of the frame, and hold only within `valid`."""

    cells: NDArray[Any]
    extent: Box
    valid: Box
    background: int

    def laid_over(self, area: Box, frame: Box) -> NDArray[Any]:
        """The cell at the centre of each pixel of the area."""
        grid, extent, valid, background = self
        nothing = np.nan if grid.dtype.kind == "f" else background % 2**16

        # A row and a column are added, for the pixels that the grid does not hold for.
        grid = np.pad(grid, (0, 1), constant_values=nothing)
        for axis, pixels in enumerate(area.slices):
            first, last, cells = 1 - axis, 3 - axis, grid.shape[axis] - 1
            centres = np.arange(pixels.start, min(pixels.stop, frame[last])) + 0.5
            places = (centres - extent[first]) * cells / max(extent[last] - extent[first], 1e-6)
            seen = (centres >= valid[first]) & (centres <= valid[last])
            seen &= (places >= 0) & (places < cells)
            grid = grid.take(np.where(seen, places, cells).astype(int), axis)
        return grid
