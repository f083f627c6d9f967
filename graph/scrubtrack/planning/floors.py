"""Each room's floor, as its sound recordings show it. It changes only if they contradict it."""

from collections import defaultdict
from contextlib import suppress

from scrubtrack.store.manifest import FloorFrame, Manifest, OwnFloor
from scrubtrack.store.out import Store
from scrubtrack_operators.model.errors import UserError

_Evidence = list[tuple[OwnFloor, float]]


def settle_floors(store: Store) -> list[str]:
    """Weigh every result's floor, and mark as unfinished and name those that lie on another."""
    states, manifests, rooms = store.run_states(), {}, defaultdict[str, _Evidence](list)
    for name in states:
        with suppress(UserError):  # the index reports a damaged manifest
            if (manifest := store.folder(name).manifest()) and (own := manifest.own_floor):
                manifests[name] = manifest
                rooms[own.room].append((own, manifest.summary.duration_s))
    replaced = set()
    for room, evidence in rooms.items():
        if (floor := _best_floor(stored := store.floor(room), evidence)) != stored:
            store.set_floor(room, floor)
            replaced.add(room)
    outdated = [name for name, own in manifests.items() if not lies_on_its_floor(store, own)]
    for name in outdated:
        if (own := manifests[name].own_floor) and own.room in replaced:
            store.folder(name).save_run_state(states[name].model_copy(update={"fingerprint": None}))
    return outdated


def lies_on_its_floor(store: Store, manifest: Manifest) -> bool:
    own = manifest.own_floor
    return own is None or manifest.floor == (store.floor(own.room) or own.floor)


def _best_floor(stored: FloorFrame | None, evidence: _Evidence) -> FloorFrame | None:
    """The floor that the most time of sound recordings agrees with. `stored` wins a tie."""
    sound = [(own, duration_s) for own, duration_s in evidence if own.sound]
    is_unsound = any(own.floor == stored and not own.sound for own, _ in evidence)
    candidates = [stored] if stored and not is_unsound else []
    rivals = [own.floor for own, _ in sound if not any(map(own.agrees_with, candidates))]
    return max(
        candidates + rivals,
        key=lambda floor: sum(duration_s for own, duration_s in sound if own.agrees_with(floor)),
        default=None,
    )
