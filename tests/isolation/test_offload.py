"""The host's side of the offload contract: what is reported, refused and cached."""

from pathlib import Path

import pytest

from support.faulty import line
from support.pipeline import (
    assert_mentions,
    only_error,
    read_results,
    runtime_of,
    succeed,
    warnings_of,
)


@pytest.mark.parametrize("isolation", ["process", "none"])
def test_the_start_up_message_has_the_share(isolation):
    finished = succeed(line(f"delegate=quarter isolation={isolation}"))
    wanted = {"backend": "faulty", "version": "0.1", "delegate": "quarter", "device": "NPU"}
    wanted |= {"nodes": 88, "offloaded_nodes": 22, "subgraphs": 3, "fell_back": False}
    assert runtime_of(finished).items() >= wanted.items()
    assert "22 of 88 nodes offloaded in 3 subgraphs" in finished.stdout


def test_a_share_that_is_not_told_is_unknown():
    found = runtime_of(succeed(line("delegate=silent")))
    assert (found["offload"], found["offloaded_nodes"]) == ("unknown", None)
    assert_mentions(only_error(line("delegate=silent min-offload=0.1")), "min-offload", "not tell")


def test_min_offload():
    succeed(line("delegate=quarter min-offload=0.25"))
    for more in ("", "fallback=true"):
        error = only_error(line(f"delegate=quarter min-offload=0.26 {more}"))
        assert_mentions(error, "m.bin", "'min-offload'", "22 of 88", "0.25", "0.26")
    assert_mentions(only_error(line("min-offload=0.1")), "no delegate", "min-offload")
    error = only_error(line("delegate=absent fallback=true min-offload=0.1"))
    assert_mentions(error, "min-offload", "Plug it in")


@pytest.mark.parametrize(
    ("infer", "reasons"),
    [
        ("delegate=absent", ["Plug it in", "vendor: no such device"]),
        ("delegate=idle", ["took none"]),
        ("delegate=quarter options=o,fault=segfault,when=load", ["SIGSEGV"]),
        ("delegate=quarter options=o,fault=refuse,when=first", ["too white"]),
    ],
)
def test_a_delegate_that_fails_is_an_error_unless_fallback_is_set(infer, reasons):
    assert_mentions(only_error(line(infer)), "m.bin", "fallback=true", *reasons)

    finished = succeed(line(f"{infer} fallback=true"))
    (warning,) = warnings_of(finished)
    assert_mentions(warning, "m.bin", "runs on the CPU", *reasons)
    wanted = {"delegate": "none", "device": "CPU", "offloaded_nodes": 0, "fell_back": True}
    assert runtime_of(finished).items() >= wanted.items()
    assert read_results()[0]["classifications"][0]["score"] == 0.25


def test_a_fallback_that_fails_gives_both_reasons():
    Path("m.bin").write_text("broken")
    assert_mentions(only_error(line("delegate=absent fallback=true")), "Plug it in", "Mend it")


def compiles(more="", env=None, model="m.bin"):
    finished = succeed(line(f"delegate=caching {more}", model=model), env)
    compiled = any("compiling" in warning for warning in warnings_of(finished))
    assert runtime_of(finished)["cache"] == ("miss" if compiled else "hit")
    return compiled


def test_the_cache_is_keyed_by_content_version_and_options():
    assert compiles()
    assert not compiles()
    assert not compiles("isolation=none")
    Path("renamed.bin").write_text("weights")
    assert not compiles(model="renamed.bin")

    assert compiles(env={"FAULTY_VERSION": "0.2"})
    assert compiles("options=o,precision=half")
    assert not compiles("options=o,precision=half")
    Path("m.bin").write_text("WEIGHTS")
    assert compiles()
    Path("m.weights").write_text("the rest of the model")
    assert compiles()
    assert len(list(Path("compiled").iterdir())) == 5


@pytest.mark.parametrize("name", ["plan", "manifest"])
@pytest.mark.parametrize("damage", ["truncated", "emptied", "changed", "removed"])
def test_a_damaged_cache_is_rebuilt(name, damage):
    assert compiles()
    (file,) = Path("compiled").rglob(name)
    content = file.read_bytes()
    file.write_bytes({"truncated": content[:-3], "changed": content[::-1]}.get(damage, b""))
    if damage == "removed":
        file.unlink()
    assert compiles()
    assert not compiles()


def test_the_cache_keeps_the_newest_and_leaves_other_files_alone():
    for number in range(40):
        Path(f"compiled/{number:040x}").mkdir(parents=True)
    Path("compiled/notes").mkdir()
    assert compiles()
    assert not compiles()
    assert len(list(Path("compiled").iterdir())) == 33
    assert Path("compiled/notes").exists()


def test_a_model_runs_without_a_cache():
    finished = succeed(line("delegate=caching"), {"NNPIPE_COMPILED_CACHE": "m.bin/cache"})
    (warning,) = warnings_of(finished)
    assert_mentions(warning, "m.bin/cache", "NNPIPE_COMPILED_CACHE")
    assert warnings_of(succeed(line("delegate=caching"), {"NNPIPE_COMPILED_CACHE": "none"})) == []
    assert not Path("none").exists()
