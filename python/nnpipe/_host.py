"""The program in which a script or a decoder runs: _host.py process|decode FILE [FOLDER...].

lib/user_code starts it. It imports the package only once it can report that NumPy is missing.
"""

import faulthandler
import importlib.util
import json
import os
import select
import shutil
import signal
import socket
import struct
import sys
import threading
import time
import traceback
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any

SOCKET_FD = 3
MAGIC = 0x65646F00
HEADER = struct.Struct("=IIQ")


class Link:
    def __init__(self) -> None:
        os.set_inheritable(SOCKET_FD, False)
        self._socket = socket.socket(fileno=SOCKET_FD)
        self._encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode

    def send(self, message: dict[str, Any], arrays: bytes | bytearray = b"") -> None:
        text = self._encode(message).encode(errors="replace")
        self._socket.sendall(HEADER.pack(MAGIC, len(text), len(arrays)) + text + arrays)

    def receive(self) -> tuple[dict[str, Any], bytearray]:
        _, text_size, arrays_size = HEADER.unpack(self._read(HEADER.size))
        return json.loads(self._read(text_size)), self._read(arrays_size)

    def _read(self, size: int) -> bytearray:
        received = bytearray(size)
        rest = memoryview(received)
        while rest:
            if not (count := self._socket.recv_into(rest)):
                raise EOFError
            rest = rest[count:]
        return received


def end_with_application() -> None:
    """Code that hangs must not outlive it. Other code has ended by itself before the time is up."""
    waiting = select.poll()
    waiting.register(SOCKET_FD, select.POLLRDHUP)
    waiting.poll()
    time.sleep(1)
    os._exit(0)


def report_of(error: BaseException, file: str, function: object = None) -> dict[str, Any]:
    """An error in what the function has given has the line at which that function starts."""
    lines = [
        one.lineno for one in traceback.extract_tb(error.__traceback__) if one.filename == file
    ]
    cause = f"{type(error).__name__}: {error}"
    if isinstance(error, SyntaxError) and error.filename == file:
        lines, cause = [error.lineno], f"{type(error).__name__}: {error.msg}"
    elif not lines and isinstance(function, types.FunctionType):
        lines = [function.__code__.co_firstlineno]
    report = {
        "error": cause.rstrip(". :")[:2000],
        "line": f":{lines[-1]}" if lines and lines[-1] else "",
    }
    if isinstance(error, ModuleNotFoundError):
        report["remedy"] = f"Install that for {sys.executable}, or set python to one that has it."
    return report


def load(file: str, name: str) -> Callable[..., Any]:
    """The file finds the modules beside it, as it would if Python were started on it."""
    sys.path[0] = os.path.dirname(os.path.realpath(file))
    sys.argv = [file]
    module = sys.modules["__script__"] = types.ModuleType("__script__")
    module.__file__ = file
    with open(file, "rb") as source:
        exec(compile(source.read(), file, "exec"), vars(module))
    if not callable(function := getattr(module, name, None)):
        wanted = "process(frame)" if name == "process" else "decode(outputs, context)"
        raise AttributeError(f"it has no function {wanted}")
    loaded: Callable[..., Any] = function
    return loaded


def own_sources(file: str) -> list[bytes]:
    """Of the file, and of the modules beside it that it has imported."""
    beside = Path(file).resolve().parent
    loaded = [str(getattr(module, "__file__", "")) for module in list(sys.modules.values())]
    files = {Path(one) for one in loaded if one.endswith(".py") and Path(one).parent == beside}
    return [one.read_bytes() for one in files | {Path(file)}]


def call_script(messages: Any, link: Link, process: Callable[..., Any], request: object) -> None:
    def fetch_picture() -> Any:
        link.send({"wants_picture": True})
        answer, arrays = link.receive()
        return messages.array_in(arrays, answer["picture"])

    call = messages.ScriptCall(request, fetch_picture)
    try:
        returned = process(call.frame)
    finally:
        call.end()
    if (
        returned is not None
        and returned is not call.frame
        and returned is not call.frame.detections
    ):
        raise TypeError("what process() returns is not used. Assign it to frame.detections")
    link.send(*call.reply())


def call_decoder(messages: Any, link: Link, decode: Callable[..., Any], request: object) -> None:
    outputs, context = messages.decoder_arguments(request)
    returned = decode(outputs, context)
    link.send(*messages.decoder_reply([] if returned is None else returned, context.threshold))


def main(name: str, file: str, *folders: str) -> None:
    """Without NumPy, it leaves the work to the next python3 in the folders."""
    for index, folder in enumerate(() if importlib.util.find_spec("numpy") else folders):
        if python := shutil.which("python3", path=folder):
            os.execv(python, [python, "-u", __file__, name, file, *folders[index + 1 :]])
    link = Link()
    # The stack of a crash or a hang takes the place of the reply.
    faulthandler.enable(SOCKET_FD, all_threads=False)
    faulthandler.register(signal.SIGUSR1, SOCKET_FD, all_threads=False)
    threading.Thread(target=end_with_application, daemon=True).start()
    try:
        sys.path[0] = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
        usual, sys.dont_write_bytecode = sys.dont_write_bytecode, True
        messages = importlib.import_module("nnpipe._messages")
        labels_given_in = importlib.import_module("nnpipe._labels").labels_given_in
        sys.dont_write_bytecode = usual
        function = load(file, name)
        labels = labels_given_in(own_sources(file))
    except BaseException as error:
        link.send(report_of(error, file))
        return
    link.send({"labels": labels})

    call = call_script if name == "process" else call_decoder
    while True:
        request = link.receive()
        try:
            call(messages, link, function, request)
        except BaseException as error:
            link.send(report_of(error, file, function))


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except (EOFError, ConnectionError):
        sys.exit(0)
