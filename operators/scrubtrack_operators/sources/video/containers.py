"""The table of video containers, and the ways in which they differ."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Literal


@dataclass(frozen=True)
class Container:
    """One of FFmpeg's demuxers.

    Attributes:
        suffixes: those by which its files are known unopened. Others are known by their content.
        stamps: what its stamps count from: the start of the recording, nothing that means
            anything, or 1970 on the wall clock. A bare stream has none.
        in_decoding_order: whether pictures are stamped as they are decoded. FFmpeg's guess at the
            order of showing then fails.
        can_seek: false where there is no index, or where stamps depend on what was read before.
    """

    suffixes: str = ""
    stamps: Literal["start", "free", "wall clock", "none"] = "start"
    in_decoding_order: bool = False
    can_seek: bool = True


def _bare(suffixes: str = "") -> Container:
    return Container(suffixes, "none", in_decoding_order=True, can_seek=False)


# A file's content picks the demuxer, and only these may be picked. Others, such as those of
# playlists, would open further files and addresses.
CONTAINERS = {
    "asf": Container(".asf .wmv", in_decoding_order=True),
    "avi": Container(".avi", in_decoding_order=True),
    "dhav": Container(".dav", "wall clock", can_seek=False),
    "dv": Container(".dv"),
    "flv": Container(".flv"),
    "gxf": Container(".gxf"),
    "ifv": Container(".ifv", "free"),
    "ivf": Container(".ivf"),
    "luodat": Container(stamps="free"),
    "matroska": Container(".mkv .webm"),
    "mov": Container(".mp4 .m4v .mov .3gp"),
    "mpeg": Container(".mpg .mpeg .vob", "free"),
    "mpegts": Container(".ts .mts .m2ts", "free"),
    "mxf": Container(".mxf"),
    "nsv": Container(),
    "nut": Container(".nut"),
    "ogg": Container(".ogv"),
    "rm": Container(".rm .rmvb"),
    "wtv": Container(".wtv", "free"),
    "yuv4mpegpipe": Container(".y4m"),
    "av1": _bare(),
    "dirac": _bare(),
    "dnxhd": _bare(),
    "h263": _bare(".h263"),
    "h264": _bare(".h264 .264"),
    "hevc": _bare(".h265 .265 .hevc"),
    "jpeg_pipe": _bare(),
    "m4v": _bare(),
    "mjpeg": _bare(".mjpeg .mjpg"),
    "mpegvideo": _bare(".m2v"),
    "mpjpeg": _bare(),
    "obu": _bare(".obu"),
    "vc1": _bare(".vc1"),
    "vvc": _bare(".h266 .vvc"),
}
VIDEO_SUFFIXES = tuple(suffix for each in CONTAINERS.values() for suffix in each.suffixes.split())
# A recorder's own files are often converted to these, and kept beside the copies.
COMMON_SUFFIXES = (
    *(".asf", ".avi", ".m2ts", ".m4v", ".mkv", ".mov", ".mp4"),
    *(".mpeg", ".mpg", ".mts", ".ts", ".webm", ".wmv"),
)
# Previews, backups and unfinished copies, which may hold video and are no recording.
SIDECAR_SUFFIXES = (".bak", ".crdownload", ".heic", ".lrf", ".lrv", ".part", ".thm", ".tmp")

# A clock that was never set starts at New Year, or before there was digital video.
_EARLIEST_YEAR = 2005


def stated_start(tags: Mapping[str, str], duration_s: float) -> datetime | None:
    """When a file's metadata says that it began, if the clock that wrote it seems to be set."""
    text = tags.get("com.apple.quicktime.creationdate") or tags.get("creation_time", "")
    with suppress(ValueError, OverflowError):
        moment = datetime.fromisoformat(text)
        if moment.year >= _EARLIEST_YEAR and (moment.month, moment.day) != (1, 1):
            if "com.android.version" in tags:  # which writes the end
                moment -= timedelta(seconds=duration_s)
            # Some GoPros write UTC and others the local time, so only differences can be used.
            is_gopro = "GoPro" in tags.get("handler_name", "")
            return moment.replace(tzinfo=None if is_gopro else moment.tzinfo or UTC)
    return None
