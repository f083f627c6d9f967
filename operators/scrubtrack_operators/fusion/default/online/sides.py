"""Which side of a body is its left. Networks get it wrong in spells, but seldom all at once."""

from scrubtrack_operators.fusion.default.online.rays import mean_confidence
from scrubtrack_operators.fusion.default.online.triangulation import triangulate
from scrubtrack_operators.fusion.default.plausibility import proportions
from scrubtrack_operators.fusion.default.tracks import (
    NONE,
    Frame,
    Parameters,
    Track,
    forget,
    is_known,
)
from scrubtrack_operators.fusion.default.vectors import cross, dot, moved, norm, put, sub, vec
from scrubtrack_operators.model.anatomy import LOWER, UPPER
from scrubtrack_operators.model.kernel import Records, kernel

_MAX_SWAP_VOTES = 2  # one more net vote, and a half of the body swaps its sides
_NOSE_VOTES = 2  # a camera has one
_LONE_VOTES_PER_S = 0.7  # a lone camera must insist for longer than networks' mistakes last
_CLEARLY_AHEAD_M = 0.04  # of the nose before the shoulders; more than its error
_FEW_VIEWS = 4  # more simply outvote those that are wrong
_REVIEW_S, _CLEARLY_BETTER_NATS = 0.3, 4.0  # how often a body is rebuilt, and when that is kept
_SURER_VOTE = 0.1  # a surer view weighs more, which settles a tie whatever the cameras' order
# A score is in nats: so many for each agreeing ray and each vote, and one for this deformity.
_AGREEMENT_NATS, _VOTE_NATS, _DEFORMITY_M = 4.0, 2.0, 0.03
_RELABEL_NATS = 0.1  # of two ways to say the same, prefer the one that needs no later vote


@kernel
def reopen_sides(track: Track) -> None:
    """Let the next vote decide, however narrow."""
    track.swap_votes[UPPER] = track.swap_votes[LOWER] = _MAX_SWAP_VOTES


@kernel
def settle_sides(body: Track, rays: Records, params: Parameters) -> float:
    """Triangulate a new body, mirroring the views that disagree with the rest about its sides.

    Shoulders are level and so, nearly, are cameras, so the rays meet well enough either way round.
    It takes the shape of the whole body to tell. Many views simply outvote the few that are wrong.
    Returns the score of the result.
    """
    for camera in range(params.cameras):
        body.mirrored[camera] = 0
    best = _score_sides(body, rays, params)
    if body.views > _FEW_VIEWS:
        return best
    for _ in range(body.views // 2):
        odd_one = NONE
        for camera in range(params.cameras):
            if body.detection[camera] != NONE and not body.mirrored[camera]:
                body.mirrored[camera] = UPPER | LOWER
                score = _score_sides(body, rays, params)
                body.mirrored[camera] = 0
                if score > best:
                    best, odd_one = score, camera
        if odd_one == NONE:
            break
        body.mirrored[odd_one] = UPPER | LOWER
    return _score_sides(body, rays, params)


@kernel
def review_sides(tracks: Records, t: int, spare: int, frame: Frame, params: Parameters) -> None:
    """Now and then rebuild track `t` in the `spare` place, and keep that if it is clearly better.

    A body that has twisted goes on finding the views mirrored that would untwist it.
    """
    track, body = tracks[t], tracks[spare]
    is_contested = False
    for camera in range(params.cameras):
        is_contested |= track.detection[camera] != NONE and track.mirrored[camera] != 0
    is_due = frame.time_s - track.reviewed_s > _REVIEW_S
    if is_contested and is_due and 2 <= track.views <= _FEW_VIEWS:
        track.reviewed_s = frame.time_s
        tracks[spare] = track
        present = _score_sides(body, frame.rays, params)
        if settle_sides(body, frame.rays, params) > present + _CLEARLY_BETTER_NATS:
            reopen_sides(body)
            tracks[t] = body


@kernel
def _score_sides(body: Track, rays: Records, params: Parameters) -> float:
    """Triangulate `body` anew, and give roughly the log-likelihood of its views' sides."""
    for j in range(len(params.joints)):
        forget(body, j)
    agreement = triangulate(body, rays, params)
    _, deformity_m = proportions(body, params)
    straight = mirrored = 0.0
    for camera in range(params.cameras):
        if body.detection[camera] != NONE:
            vote = 1 + _SURER_VOTE * mean_confidence(rays[body.detection[camera]])
            straight += 0.0 if body.mirrored[camera] else vote
            mirrored += vote if body.mirrored[camera] else 0.0
    nose = _nose_agrees(body, UPPER, params)
    labels = max(nose - mirrored, -nose - straight - _RELABEL_NATS)
    return _AGREEMENT_NATS * agreement + _VOTE_NATS * labels - (deformity_m / _DEFORMITY_M) ** 2


@kernel
def has_turned_round(track: Track, params: Parameters) -> bool:
    """Whether all cameras suddenly see the sides exchanged, as when two people pass in a door."""
    for camera in range(params.cameras):
        if track.detection[camera] != NONE and not track.mirrored[camera] & UPPER:
            return False
    return bool(track.views > 1 and track.swap_votes[UPPER] == 0)


@kernel
def vote_on_sides(track: Track, step_s: float, params: Parameters) -> None:
    """Swap left and right in a half of the body that the cameras and the nose keep voting down."""
    say = 1.0 if track.views > 1 or track.is_ranged else min(_LONE_VOTES_PER_S * step_s, 1.0)
    # From behind, the depth at the nose is that of the back of the head.
    nose_votes = _NOSE_VOTES if track.views > 1 else 0
    for half in (UPPER, LOWER):
        track.side_votes[half] = nose_votes * _nose_agrees(track, half, params)
        for camera in range(params.cameras):
            if track.detection[camera] != NONE:
                track.side_votes[half] += -1 if track.mirrored[camera] & half else 1
        swap_votes = track.swap_votes[half] - say * track.side_votes[half]
        if swap_votes > _MAX_SWAP_VOTES:
            _swap_sides(track, half, params)
        track.swap_votes[half] = swap_votes if 0 <= swap_votes <= _MAX_SWAP_VOTES else 0


@kernel
def _nose_agrees(track: Track, half: int, params: Parameters) -> int:
    """1 if the nose is ahead of the shoulders or hips as labelled, -1 if behind, 0 if unclear."""
    for j in params.facing_joints:
        if j == NONE or not is_known(track, j):
            return 0
    nose, left_shoulder, right_shoulder, left_hip, right_hip = params.facing_joints
    shoulders = sub(vec(track.xyz[left_shoulder]), vec(track.xyz[right_shoulder]))
    hips = sub(vec(track.xyz[left_hip]), vec(track.xyz[right_hip]))
    neck = moved(vec(track.xyz[right_shoulder]), shoulders, 0.5)
    spine = sub(neck, moved(vec(track.xyz[right_hip]), hips, 0.5))
    ahead = cross(shoulders if half == UPPER else hips, spine)
    ahead_m = dot(sub(vec(track.xyz[nose]), neck), ahead) / norm(ahead)
    if ahead_m > _CLEARLY_AHEAD_M:
        return 1
    return -1 if ahead_m < -_CLEARLY_AHEAD_M else 0


@kernel
def _swap_sides(track: Track, half: int, params: Parameters) -> None:
    track.side_votes[half] *= -1
    for camera in range(params.cameras):
        track.mirrored[camera] ^= half
    for j in range(len(params.joints)):
        twin = params.joints[j].mirror
        if params.joints[j].half == half and j < twin:
            own = vec(track.xyz[j])
            put(track.xyz[j], vec(track.xyz[twin]))
            put(track.xyz[twin], own)
            track.variance[j], track.variance[twin] = track.variance[twin], track.variance[j]
