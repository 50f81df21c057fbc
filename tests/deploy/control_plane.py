"""Kubernetes' own API server and controllers on loopback. With no node, pods stay pending."""

import json
import subprocess
from contextlib import ExitStack, contextmanager

from tests.broker.client import wait_for
from tests.broker.cluster import free_ports
from tests.deploy.tools import output_of, tool

_TOKEN = "token-of-the-tests"


@contextmanager
def control_plane(folder):
    """Gives a function that runs kubectl there, and returns the finished process."""
    etcd, peer, api = (f"127.0.0.1:{port}" for port in free_ports(3))
    output_of(tool("openssl"), "genrsa", "-out", folder / "accounts.key", "2048")
    (folder / "tokens.csv").write_text(f"{_TOKEN},admin,1,system:masters\n")
    config = folder / "kubeconfig"
    config.write_text(json.dumps(_kubeconfig(api, folder / "certs/apiserver.crt")))

    def kubectl(*arguments):
        own = [tool("kubectl"), f"--kubeconfig={config}", f"--cache-dir={folder}/cache"]
        return subprocess.run([*own, *arguments], capture_output=True, text=True)

    with ExitStack() as stack:
        processes = {}

        def start(name, *options):
            log = stack.enter_context((folder / f"{name}.log").open("wb"))
            process = subprocess.Popen([tool(name), *options], cwd=folder, stdout=log, stderr=log)
            processes[name] = stack.enter_context(process)
            stack.callback(process.kill)

        def is_ready():
            for name, process in processes.items():
                assert process.poll() is None, (folder / f"{name}.log").read_text()[-3000:]
            return kubectl("get", "--raw=/readyz").returncode == 0

        start(
            "etcd",
            f"--listen-client-urls=http://{etcd}",
            f"--advertise-client-urls=http://{etcd}",
            f"--listen-peer-urls=http://{peer}",
            f"--initial-advertise-peer-urls=http://{peer}",
            f"--initial-cluster=default=http://{peer}",
        )
        start(
            "kube-apiserver",
            f"--etcd-servers=http://{etcd}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            f"--secure-port={api.split(':')[1]}",
            "--endpoint-reconciler-type=none",
            "--cert-dir=certs",
            "--token-auth-file=tokens.csv",
            "--authorization-mode=RBAC",
            "--service-cluster-ip-range=10.0.0.0/24",
            "--service-account-issuer=tests",
            "--service-account-key-file=accounts.key",
            "--service-account-signing-key-file=accounts.key",
        )
        wait_for(is_ready, "the API server", pause=1)
        start(
            "kube-controller-manager",
            f"--kubeconfig={config}",
            "--secure-port=0",
            "--leader-elect=false",
            "--controllers=deployment,replicaset,serviceaccount",
        )
        yield kubectl


def _kubeconfig(api, certificate):
    cluster = {"server": f"https://{api}", "certificate-authority": str(certificate)}
    return {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "tests", "cluster": cluster}],
        "users": [{"name": "tests", "user": {"token": _TOKEN}}],
        "contexts": [{"name": "tests", "context": {"cluster": "tests", "user": "tests"}}],
        "current-context": "tests",
    }
