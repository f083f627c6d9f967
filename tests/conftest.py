import os

from hypothesis import settings

from scrubtrack.executors.telemetry import NO_TELEMETRY

os.environ.update(NO_TELEMETRY, RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0")
# Or Ray's workers would get next to no time while another test computes.
os.environ["RAY_worker_niceness"] = "0"  # noqa: SIM112

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")
