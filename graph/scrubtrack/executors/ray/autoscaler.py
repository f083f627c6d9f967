"""Ask whether a cluster can grow a resource that it lacks.

Ray lets a request that can never be met wait for ever, and has no public way to tell it from one
whose node is booting. This module is the one place that reads the autoscaler's own state.
"""

import json
import time

import ray
from ray._private.ray_constants import DEBUG_AUTOSCALING_STATUS
from ray.autoscaler.v2.utils import is_autoscaler_v2
from ray.core.generated import autoscaler_pb2
from ray.experimental.internal_kv import _internal_kv_get, internal_kv_get_gcs_client

# Autoscalers look at the demand every five seconds.
_TIMEOUT_S = 30


def can_start(resource: str) -> bool | None:
    """Whether a node with `resource`, "CPU" or "GPU", will come; None if the cluster won't say."""
    demand = ray.remote(num_cpus=int(resource == "CPU"), num_gpus=int(resource == "GPU"))
    request = demand(lambda: None).remote()
    read = _AutoscalerDecision(resource).read if is_autoscaler_v2() else _v1_decision
    try:
        deadline = time.monotonic() + _TIMEOUT_S
        while time.monotonic() < deadline:
            if ray.cluster_resources().get(resource):
                return True
            if (decision := read()) is not None:
                return decision
            time.sleep(0.2)
        return None
    finally:
        ray.cancel(request)


class _AutoscalerDecision:
    """The autoscaler's first decision that was made with our request in view."""

    def __init__(self, resource: str) -> None:
        self._resource = resource
        self._asked_at: int | None = None

    def read(self) -> bool | None:
        reply = autoscaler_pb2.GetClusterStatusReply.FromString(  # type: ignore[attr-defined]
            internal_kv_get_gcs_client().get_cluster_status(timeout_s=_TIMEOUT_S)
        )
        demand, decision = reply.cluster_resource_state, reply.autoscaling_state
        pending = (each.request.resources_bundle for each in demand.pending_resource_requests)
        if self._asked_at is None and any(self._resource in bundle for bundle in pending):
            self._asked_at = demand.cluster_resource_state_version
        seen = decision.last_seen_cluster_resource_state_version
        if self._asked_at is None or seen < self._asked_at:
            return None
        refused = decision.infeasible_resource_requests
        return not any(self._resource in request.resources_bundle for request in refused)


def _v1_decision() -> bool | None:
    """The first autoscaler publishes no decisions. But on a cluster that was started by hand it
    only watches, and shows that by naming each node's type after the node."""
    report = json.loads(_internal_kv_get(DEBUG_AUTOSCALING_STATUS) or "{}").get("autoscaler_report")
    kinds = report.get("node_type_mapping") if report else None
    return False if kinds and all(kind == f"node_{node}" for node, kind in kinds.items()) else None
