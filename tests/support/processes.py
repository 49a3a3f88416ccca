"""What a running process and its children use."""

import os
import re
from pathlib import Path


def family_of(pid):
    tasks = Path(f"/proc/{pid}/task").glob("*/children")
    children = [child for task in tasks for child in task.read_text().split()]
    return [pid, *(member for child in children for member in family_of(child))]


def megabytes(pid, field):
    texts = (Path(f"/proc/{member}/smaps_rollup").read_text() for member in family_of(pid))
    return sum(int(re.search(rf"^{field}: +(\d+)", text, re.M)[1]) for text in texts) * 1024 / 1e6


def cpu_seconds(pid):
    """Its own."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
