"""Has the deployment files judged by systemd, and by a Kubernetes API server that has no nodes."""

import json
import re
import secrets
import shutil
import uuid
from pathlib import Path

import pytest

from support.brokers import HOST, Server, make_certificate, program
from support.pipeline import report, run
from support.places import BUILD, ROOT

UNIT = ROOT / "packaging" / "systemd" / "nnpipe.service"
MANIFESTS = ROOT / "packaging" / "kubernetes"


def analyze(*arguments, change=("", "")):
    """Gives systemd a copy of the unit that names the built command."""
    if not shutil.which("systemd-analyze"):
        pytest.skip("needs systemd-analyze")
    text = UNIT.read_text().replace("/usr/bin/nnpipe", str(BUILD / "tools" / "nnpipe"))
    Path(UNIT.name).write_text(text.replace(*change))
    return run(["systemd-analyze", *arguments, f"./{UNIT.name}"])


def complaints(**options):
    """An unknown setting is only a warning, and the machine's own units may have some too."""
    verified = analyze("verify", "--man=no", **options)
    lines = verified.stderr.splitlines()
    return [line for line in lines if verified.returncode or UNIT.name in line]


def test_systemd_has_no_complaint_about_the_unit():
    assert complaints() == []
    (complaint,) = complaints(change=("ProtectHome=", "ProtectHouse="))
    assert "ProtectHouse" in complaint


def test_systemd_rates_the_unit_as_confined():
    # Out of 100, where a service with no limits has 96.
    rated = analyze("security", "--offline=true", "--threshold=25")
    assert rated.returncode == 0, rated.stdout + rated.stderr


def test_the_config_in_the_manifests_is_valid():
    assert report("check", "--syntax-only", MANIFESTS / "app.yaml")["problems"] == []


class Etcd(Server):
    def command(self):
        clients, peers = (f"http://{HOST}:{port}" for port in (self.port, self.reserve_port()))
        return [
            program("etcd"),
            f"--listen-client-urls={clients}",
            f"--advertise-client-urls={clients}",
            f"--listen-peer-urls={peers}",
            f"--initial-advertise-peer-urls={peers}",
            f"--initial-cluster=default={peers}",
        ]


class ApiServer(Server):
    def __init__(self, folder, etcd):
        super().__init__(folder)
        self.etcd = etcd
        authority = make_certificate(self.folder, "authority")
        make_certificate(self.folder, "server", authority)
        token = secrets.token_hex()
        (self.folder / "tokens.csv").write_text(f"{token},tester,1,system:masters\n")
        cluster = {
            "server": f"https://{HOST}:{self.port}",
            "certificate-authority": "authority.crt",
        }
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        }
        (self.folder / "kubeconfig").write_text(json.dumps(config))

    def command(self):
        return [
            program("kube-apiserver"),
            f"--etcd-servers=http://{HOST}:{self.etcd.port}",
            f"--bind-address={HOST}",
            f"--advertise-address={HOST}",
            f"--secure-port={self.port}",
            # The reconcilers refuse a loopback address.
            "--endpoint-reconciler-type=none",
            "--tls-cert-file=server.crt",
            "--tls-private-key-file=server.key",
            "--token-auth-file=tokens.csv",
            "--authorization-mode=RBAC",
            f"--service-account-issuer=https://{HOST}",
            "--service-account-key-file=server.crt",
            "--service-account-signing-key-file=server.key",
            "--service-cluster-ip-range=192.0.2.0/24",
        ]

    def is_ready(self):
        return super().is_ready() and self.kubectl("get", "--raw=/readyz").returncode == 0

    def kubectl(self, *arguments):
        """With a home and a config of its own, so that it never finds the user's clusters."""
        command = [program("kubectl"), "--kubeconfig", self.folder / "kubeconfig", *arguments]
        return run(command, {"HOME": str(self.folder)})


@pytest.fixture(scope="module")
def api_server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kubernetes")
    with Etcd(folder) as etcd, ApiServer(folder, etcd) as server:
        yield server


@pytest.fixture
def kubectl(api_server):
    """Works in a new namespace with the restricted level. Gives the output, or else the error."""
    namespace = uuid.uuid4().hex

    def call(*arguments, status=0):
        finished = api_server.kubectl("--namespace", namespace, "--warnings-as-errors", *arguments)
        assert finished.returncode == status, finished.stdout + finished.stderr
        return finished.stderr if status else finished.stdout

    call("create", "namespace", namespace)
    levels = (f"pod-security.kubernetes.io/{mode}=restricted" for mode in ("enforce", "warn"))
    call("label", "namespace", namespace, *levels)
    call("create", "serviceaccount", "default")
    return call


def apply(kubectl, folder=MANIFESTS, status=0):
    return kubectl("apply", "--validate=strict", "--kustomize", folder, status=status)


def changed(file, old, new):
    """A copy of the manifests."""
    folder = Path(shutil.copytree(MANIFESTS, "manifests"))
    text, count = re.subn(old, new, (folder / file).read_text())
    assert count
    (folder / file).write_text(text)
    return folder


def stored(kubectl, kind, name="nnpipe"):
    return json.loads(kubectl("get", kind, name, "--output=json"))


def create_first_pod(kubectl, status=0):
    """As the controller would. Only a pod is validated in full, and refused by Pod Security."""
    wanted = stored(kubectl, "statefulset")["spec"]
    pod = {"apiVersion": "v1", "kind": "Pod"} | wanted["template"]
    pod["metadata"]["name"] = "nnpipe-0"
    for name in (claim["metadata"]["name"] for claim in wanted["volumeClaimTemplates"]):
        claim = {"claimName": f"{name}-nnpipe-0"}
        pod["spec"]["volumes"].append({"name": name, "persistentVolumeClaim": claim})
    Path("pod.json").write_text(json.dumps(pod))
    return kubectl("create", "--validate=strict", "--filename=pod.json", status=status)


@pytest.mark.slow
def test_kubernetes_admits_the_manifests_and_their_pod(kubectl):
    apply(kubectl)
    create_first_pod(kubectl)

    pod, service = stored(kubectl, "pod", "nnpipe-0"), stored(kubectl, "service")["spec"]
    assert service["clusterIP"] == "None"
    assert service["selector"].items() <= pod["metadata"]["labels"].items()
    (container,) = pod["spec"]["containers"]
    probes = [container[f"{kind}Probe"] for kind in ("startup", "liveness", "readiness")]
    ports = {probe["httpGet"]["port"] for probe in probes} | {service["ports"][0]["targetPort"]}
    assert ports == {port["name"] for port in container["ports"]}
    (config,) = (volume for volume in pod["spec"]["volumes"] if volume["name"] == "config")
    assert list(stored(kubectl, "secret", config["secret"]["secretName"])["data"]) == ["app.yaml"]


@pytest.mark.slow
def test_one_number_sets_the_pods_and_the_shards(kubectl):
    apply(kubectl, changed("kustomization.yaml", r"count: \d+", "count: 7"))
    wanted = stored(kubectl, "statefulset")["spec"]
    (container,) = wanted["template"]["spec"]["containers"]
    assert wanted["replicas"] == 7
    assert {"name": "SHARDS", "value": "7"} in container["env"]
    assert "--shard=$(POD_NAME)/$(SHARDS)" in container["args"]


@pytest.mark.slow
def test_kubernetes_refuses_a_misspelt_field(kubectl):
    error = apply(kubectl, changed("statefulset.yaml", "livenessProbe", "livelinessProbe"), 1)
    assert re.search(r"unknown field .*livelinessProbe", error)


@pytest.mark.slow
def test_kubernetes_refuses_a_pod_that_is_not_restricted(kubectl):
    folder = changed("statefulset.yaml", "Escalation: false", "Escalation: true")
    assert "would violate PodSecurity" in apply(kubectl, folder, 1)
    assert 'violates PodSecurity "restricted' in create_first_pod(kubectl, 1)
