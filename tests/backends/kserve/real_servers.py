"""Triton and KServe's own server, each running one ONNX file with ONNX Runtime, on loopback."""

import contextlib
import os
import shutil
import signal
import subprocess
import time
import urllib.request
from pathlib import Path

import onnx
import pytest

from backends.kserve.mock_server import need_backend
from support.app import PATIENCE, free_port
from support.places import ROOT

HERE = Path(__file__).parent
PYTHON = ROOT / ".deps" / "servers"
TRITON = ROOT / ".deps" / "triton"


class RealServer:
    """For a `with` statement. Signals go to its process group, which holds nothing else."""

    def __init__(self, model):
        need_backend()
        if not PYTHON.is_dir():
            pytest.skip("needs the servers that scripts/test --all gets")
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}/v2/models/net"
        self.command, self.env = self.prepare(Path(model).absolute())

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.kill()
            raise
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self):
        with open("server.txt", "a") as log:
            self.process = subprocess.Popen(
                self.command, stdout=log, stderr=log, env=self.env, start_new_session=True
            )
        deadline = time.monotonic() + PATIENCE
        while not self.responds("GET", f"{self.url}/ready"):
            assert self.process.poll() is None, Path("server.txt").read_text()
            assert time.monotonic() < deadline, Path("server.txt").read_text()
            time.sleep(0.1)

    def responds(self, method, url):
        with contextlib.suppress(OSError):
            request = urllib.request.Request(url, method=method)
            urllib.request.urlopen(request, timeout=PATIENCE).close()
            return True
        return False

    def kill(self):
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()

    def silence(self):
        os.killpg(self.process.pid, signal.SIGSTOP)
        os.waitpid(self.process.pid, os.WUNTRACED)

    def wake(self):
        os.killpg(self.process.pid, signal.SIGCONT)


class KServe(RealServer):
    def prepare(self, model):
        command = [PYTHON / "bin" / "python", "-I", HERE / "kserve_model.py", model]
        return [*command, f"--http_port={self.port}", "--enable_grpc=false"], {}


class Triton(RealServer):
    """A model whose first dimension is open gets Triton's own batch dimension."""

    MAX_BATCH = 3

    def prepare(self, model):
        if not TRITON.is_dir():
            pytest.skip("there is a wheel with Triton only for x86-64")
        folder = Path("repository/net/1")
        folder.mkdir(parents=True)
        shutil.copy(HERE / "triton_model.py", folder / "model.py")
        (folder.parent / "config.pbtxt").write_text(self.config_of(model))
        home = TRITON / "pytriton" / "tritonserver"
        flags = ["--model-repository=repository", f"--backend-directory={home}/backends"]
        flags += ["--http-address=127.0.0.1", f"--http-port={self.port}", "--allow-grpc=false"]
        flags += ["--allow-metrics=false", "--model-control-mode=explicit", "--load-model=net"]
        self.memory = f"nnpipe-triton-{self.port}-"
        flags += [f"--backend-config=python,shm-region-prefix-name={self.memory}"]
        env = {"PATH": "/usr/bin:/bin", "LD_LIBRARY_PATH": str(TRITON / "nvidia_pytriton.libs")}
        env |= {"MODEL": str(model), "PACKAGES": str(next(PYTHON.glob("lib/*/site-packages")))}
        return [home / "bin" / "tritonserver", *flags], env

    def config_of(self, model):
        graph = onnx.load(model).graph
        batched = not graph.input[0].type.tensor_type.shape.dim[0].dim_value
        lines = ['backend: "python"', f"max_batch_size: {self.MAX_BATCH * batched}"]
        for side, ports in (("input", graph.input), ("output", graph.output)):
            for port in ports:
                dims = [one.dim_value or -1 for one in port.type.tensor_type.shape.dim][batched:]
                lines.append(f'{side} {{name: "{port.name}" data_type: TYPE_FP32 dims: {dims}}}')
        return "\n".join([*lines, "instance_group {kind: KIND_CPU}"])

    def kill(self):
        super().kill()
        # A killed Triton leaves its shared memory behind.
        for region in Path("/dev/shm").glob(f"{self.memory}*"):
            region.unlink()

    def order(self, action):
        assert self.responds("POST", self.url.replace("/v2/", "/v2/repository/") + f"/{action}")
