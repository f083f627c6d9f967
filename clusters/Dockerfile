# One image for the head, the workers and the submitter. From the repository's root:
#   docker build --file clusters/Dockerfile --tag scrubtrack .
# Torch brings its own CUDA libraries, so a node needs only NVIDIA's driver and container toolkit.
# PyPI's torch is built for CUDA 13, which needs driver 580 and a Turing GPU or later. Otherwise add
#   --build-arg TORCH_INDEX=https://download.pytorch.org/whl/cu126
FROM python:3.11-slim-bookworm

# OpenCV loads libGL and GLib, KubeRay probes with wget, and `ray up` copies with rsync over SSH.
# `compile = true` needs a compiler: --build-arg EXTRA_PACKAGES=g++
ARG EXTRA_PACKAGES=""
RUN apt-get update \
    && apt-get install --yes --no-install-recommends \
        libgl1 libglib2.0-0 openssh-client rsync wget ${EXTRA_PACKAGES} \
    && rm -rf /var/lib/apt/lists/*

ARG TORCH=torch==2.13.0
ARG TORCH_INDEX=https://pypi.org/simple
RUN pip install --no-cache-dir --index-url "${TORCH_INDEX}" "${TORCH}"

COPY pyproject.toml README.md LICENSE /src/
COPY clusters/constraints.txt /src/
COPY graph /src/graph
COPY operators /src/operators
# mmpose requires chumpy, which no longer builds and which it never imports.
RUN pip install --no-cache-dir --constraint /src/constraints.txt /src json-tricks munkres \
    && pip install --no-cache-dir --no-deps mmpose==1.3.2

# The user who may read the archive and write OUT: --build-arg UID=...
ARG UID=1000
RUN useradd --create-home --uid "${UID}" ray
USER ${UID}
WORKDIR /home/ray

# Without a cluster config in HOME, Ray asks cloud metadata addresses where it runs.
RUN echo '{}' > ray_bootstrap_config.yaml
# GKE mounts the driver in /usr/local/nvidia, and leaves it to the image to look there.
ENV HOME=/home/ray \
    RAY_AUTH_MODE=token \
    RAY_USAGE_STATS_ENABLED=0 \
    RAY_USAGE_STATS_REPORT_URL=disabled://none \
    ORT_DISABLE_TELEMETRY=1 \
    AWS_EC2_METADATA_DISABLED=true \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility,video \
    LD_LIBRARY_PATH=/usr/local/nvidia/lib64 \
    PATH=${PATH}:/usr/local/nvidia/bin
