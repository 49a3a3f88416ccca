"""Reads LeakSanitizer's report, in which one leak of GLib's own has to be overlooked."""

import re

REPORT = re.compile(r"\n?=+\n==\d+==ERROR: LeakSanitizer: .*?allocation\(s\)\.\n", re.DOTALL)
LEAK = re.compile(r"(?:Direct|Indirect) leak of (\d+) byte.*?\n\n", re.DOTALL)

# GLib abandons its table of quarks whenever that grows by this many bytes. A suppression would
# need whole stacks, and without frame pointers those make every test three times as slow.
QUARK_BLOCK = 16384


def without_known_leaks(stderr):
    """The text without the report. Any other leak fails the test."""
    for report in REPORT.findall(stderr):
        for leak in LEAK.finditer(report):
            known = int(leak[1]) % QUARK_BLOCK == 0 and " in g_malloc " in leak[0]
            assert known, f"{leak[0]}ASAN_OPTIONS=fast_unwind_on_malloc=0 gives whole stacks."
    return REPORT.sub("", stderr)
