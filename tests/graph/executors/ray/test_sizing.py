import pytest
from hypothesis import given
from hypothesis import strategies as st

from scrubtrack.archive.settings import ClusterSettings
from scrubtrack.executors.ray.sizing import NodeResources, camera_demand, fusion_demand

PLENTY = 2**40
DEFAULTS = ClusterSettings()


@pytest.mark.parametrize(
    ("nodes", "tasks", "gpu", "actors", "threads"),
    [
        ([NodeResources(2, 0, PLENTY)], 4, False, 2, 1),
        ([NodeResources(2, 0, PLENTY)], 1, False, 1, 2),
        ([NodeResources(64, 0, PLENTY)], 5, False, 8, 8),
        ([NodeResources(64, 0, 8 * 2**30)], 1500, False, 8, 8),
        ([NodeResources(2, 0, 2**29)], 4, False, 1, 2),
        ([NodeResources(0, 0, PLENTY), NodeResources(16, 2, PLENTY)], 1500, True, 4, 4),
        ([NodeResources(16, 1, PLENTY, gpu_bytes=80 * 2**30)], 1500, True, 8, 2),
        ([NodeResources(16, 1, PLENTY, gpu_bytes=80 * 2**30)], 5, True, 5, 3),
        ([NodeResources(64, 8, PLENTY)], 5, True, 8, 8),
        ([NodeResources(2, 8, PLENTY)], 1500, True, 16, 1),
    ],
)
def test_camera_actors_share_out_a_node(nodes, tasks, gpu, actors, threads):
    demand = camera_demand(nodes, tasks, gpu, DEFAULTS)

    assert (demand.fits(nodes), demand.threads(nodes[-1])) == (actors, threads)


@given(
    st.lists(st.tuples(st.integers(1, 256), st.integers(1, 8)), min_size=1, max_size=4),
    st.integers(1, 2000),
    st.booleans(),
    st.integers(1, 16),
)
def test_a_node_full_of_camera_actors_still_has_room_for_fusion(sizes, tasks, gpu, sharing):
    nodes = [NodeResources(cpus, gpus, PLENTY) for cpus, gpus in sizes]

    demand = camera_demand(nodes, tasks, gpu, ClusterSettings(actors_per_gpu=sharing))

    for node in nodes:
        actors = demand.fits([node])
        assert actors >= 1
        assert (
            node.cpus - actors * demand.cpus
            >= fusion_demand(nodes, beside_cameras=True).cpus - 1e-9
        )
