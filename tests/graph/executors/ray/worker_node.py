"""A worker node: `worker_node.py HEAD OPTIONS_AS_JSON`.

`ray start --address` refuses to run with the switch that keeps Ray on loopback, and the tests keep
that switch. So this starts the node as `ray.cluster_utils` does.
"""

import json
import signal
import sys

from ray._private.node import Node
from ray._private.parameter import RayParams

if __name__ == "__main__":
    head, options = sys.argv[1], json.loads(sys.argv[2])
    ports = {"min_worker_port": 0, "max_worker_port": 0, "dashboard_agent_listen_port": 0}
    node = Node(RayParams(gcs_address=head, object_store_memory=80_000_000, **ports, **options))
    print("Ray runtime started", flush=True)
    signal.pause()
