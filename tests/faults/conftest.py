import pytest

from tests.broker.cluster import LONE_VERSION, Cluster


@pytest.fixture(scope="session")
def own_cluster():
    with Cluster(1, LONE_VERSION) as cluster:
        yield cluster


@pytest.fixture
def cluster(own_cluster):
    """A broker that a test may kill. It is running when the test starts."""
    (node,) = own_cluster.nodes
    if node.process.poll() is not None:
        node.start()
    own_cluster.wait_until_ready()
    return own_cluster
