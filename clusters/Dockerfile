# One image for the head, the workers and the submitter. From the repository's root:
#   docker build --file clusters/Dockerfile --tag scrubtrack .
# PyPI's torch brings its own CUDA libraries, so a node needs only NVIDIA's driver and toolkit.
FROM python:3.11-slim-bookworm

# OpenCV loads libGL and GLib, KubeRay probes with wget, and `ray up` copies with rsync over SSH.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends \
        libgl1 libglib2.0-0 openssh-client rsync wget \
    && rm -rf /var/lib/apt/lists/*

ARG TORCH=torch==2.13.0
RUN pip install --no-cache-dir "${TORCH}"

COPY pyproject.toml README.md LICENSE /src/
COPY graph /src/graph
COPY operators /src/operators
# mmpose requires chumpy, which no longer builds and which it never imports.
RUN pip install --no-cache-dir /src json-tricks munkres \
    && pip install --no-cache-dir --no-deps mmpose==1.3.2

# The user who may read the archive and write OUT: --build-arg UID=...
ARG UID=1000
RUN useradd --create-home --uid "${UID}" ray
USER ${UID}
WORKDIR /home/ray

# Without a cluster config in HOME, Ray asks cloud metadata addresses where it runs.
RUN echo '{}' > ray_bootstrap_config.yaml
ENV HOME=/home/ray \
    RAY_AUTH_MODE=token \
    RAY_USAGE_STATS_ENABLED=0 \
    RAY_USAGE_STATS_REPORT_URL=disabled://none \
    ORT_DISABLE_TELEMETRY=1 \
    AWS_EC2_METADATA_DISABLED=true \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility
