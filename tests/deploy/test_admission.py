"""A real API server admits the manifests' pods at Pod Security's restricted level.

Run with `tests/run -m kubernetes`. It needs etcd, kube-apiserver, kube-controller-manager, kubectl.
"""

import json
import shutil
from collections import Counter

import pytest

from tests.broker.client import wait_for
from tests.deploy.control_plane import control_plane
from tests.deploy.tools import DEPLOY

pytestmark = pytest.mark.kubernetes


@pytest.fixture(scope="module")
def kubectl(tmp_path_factory):
    with control_plane(tmp_path_factory.mktemp("kubernetes")) as kubectl:
        yield kubectl


def apply_restricted(kubectl, namespace, manifests):
    """Without the flag, `apply` succeeds even for a Deployment whose pods will be refused."""
    kubectl("create", "namespace", namespace).check_returncode()
    level = "pod-security.kubernetes.io/enforce=restricted"
    kubectl("label", "namespace", namespace, level).check_returncode()
    return kubectl("apply", "--warnings-as-errors", "-n", namespace, "-k", manifests)


def listed(kubectl, namespace, kind):
    return json.loads(kubectl("get", kind, "-n", namespace, "-o", "json").stdout)["items"]


def test_all_four_pods_are_admitted(kubectl):
    applied = apply_restricted(kubectl, "shipped", DEPLOY / "kubernetes")
    assert applied.returncode == 0, applied.stderr
    wait_for(lambda: len(listed(kubectl, "shipped", "pods")) >= 4, "four pods", pause=1)
    labels = (pod["metadata"]["labels"] for pod in listed(kubectl, "shipped", "pods"))
    components = Counter(each["app.kubernetes.io/component"] for each in labels)
    assert components == {"worker": 2, "batch": 1, "view": 1}


def test_pods_that_could_gain_privileges_are_refused(kubectl, tmp_path):
    manifests = shutil.copytree(DEPLOY / "kubernetes", tmp_path / "kubernetes")
    pod = manifests / "pod.yaml"
    pod.write_text(pod.read_text().replace("Escalation: false", "Escalation: true"))
    applied = apply_restricted(kubectl, "loosened", manifests)
    assert applied.returncode != 0
    assert "allowPrivilegeEscalation" in applied.stderr

    def refusals():
        statuses = (each["status"] for each in listed(kubectl, "loosened", "replicasets"))
        return sum("violates PodSecurity" in str(each.get("conditions")) for each in statuses)

    wait_for(lambda: refusals() == 3, "each deployment's pods to be refused", pause=1)
    assert not listed(kubectl, "loosened", "pods")
