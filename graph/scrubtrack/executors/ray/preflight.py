"""Whether a node has what a run needs of it."""

import socket
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import ray

from scrubtrack.executors.ray.nodes import live_nodes, on_nodes
from scrubtrack.store.out import Store
from scrubtrack.store.paths import StoragePath
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.perception.catalogue import ModelFiles
from scrubtrack_operators.perception.devices import try_gpu

if TYPE_CHECKING:  # every actor imports this module, and none needs the planner
    from scrubtrack.planning.planner import Job


@dataclass(frozen=True)
class NodePreflight:
    """What a worker must see as the driver does.

    Attributes:
        identity: of `store`, so that a folder of the same name on the worker's own disk won't do.
        rooms: the recordings' folders, by the folder above. Any one of a room shows its mount.
    """

    store: Store
    identity: str
    rooms: tuple[tuple[StoragePath, ...], ...] = ()
    models: tuple[ModelFiles, ...] = ()

    @classmethod
    def of(cls, jobs: Sequence["Job"]) -> "NodePreflight":
        store = next(job.fusion.store for job in jobs if job.fusion)
        rooms = defaultdict(list)
        for folder in (job.fusion.folder for job in jobs if job.fusion):
            rooms[folder.path.parent].append(folder)
        tasks = [task for job in jobs for task in job.cameras]
        models = dict.fromkeys(each for task in tasks for each in (task.detector, task.pose))
        return cls(store, store.memory().identity, tuple(map(tuple, rooms.values())), tuple(models))

    def check(self, *, gpu: bool = False) -> None:
        """Run on the worker."""
        try:
            self._see_storage()
            self._see_models()
            if gpu and self.models:
                try_gpu()
        except (UserError, OSError) as error:
            raise UserError(f"On the node {socket.gethostname()}: {error}") from None

    def check_everywhere(self) -> None:
        """Run on the driver. Nodes that join later are checked as their actors start."""
        working = {node_id: self.check for node_id, node in live_nodes().items() if node.cpus}
        for answer in on_nodes(working).values():
            if isinstance(answer, UserError):
                raise answer
            if isinstance(answer, ImportError | ray.exceptions.RaySystemError):
                raise UserError(f"Install this version of scrubtrack on every node: {answer}")

    def _see_storage(self) -> None:
        for room in self.rooms:
            if not any(folder.exists() for folder in room):
                raise _unseen(room[0])
        if self.store.memory().identity != self.identity:
            raise _unseen(self.store.root)

    def _see_models(self) -> None:
        for model in self.models:
            if model.published and not model.weights.exists():
                model.ensure()
            for path in model.paths:
                if not path.exists():
                    raise _unseen(path)


def _unseen(what: object) -> UserError:
    return UserError(
        f"can't see {what}. ARCHIVE, OUT and model files must have the same path on every node: "
        "use a shared folder, or S3."
    )
