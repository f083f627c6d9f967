# GPU machines that you reach by SSH, each with Docker, the image and the shared folder at /mnt.
# Build the image with the SSH user's id as UID, or the head can't read its key.
# Set the addresses, the user and the key, then
#   ray up --disable-usage-stats clusters/on-premises.yaml
#   ray dashboard clusters/on-premises.yaml      # the Jobs API, through SSH, at 127.0.0.1:8265
# `ray up` makes a token in ~/.ray/auth_token and copies it to every node.
cluster_name: scrubtrack

provider:
  type: local
  head_ip: 192.0.2.10
  worker_ips: [192.0.2.11, 192.0.2.12]

auth:
  ssh_user: scrubtrack
  ssh_private_key: ~/.ssh/id_ed25519

docker:
  image: scrubtrack:latest
  container_name: scrubtrack
  pull_before_run: false
  run_options:
    - --gpus=all
    - --ulimit=nofile=65536:65536
    - --volume=/mnt:/mnt
    - --env=RAY_AUTH_MODE=token
    - --env=RAY_USAGE_STATS_ENABLED=0
    - --env=RAY_USAGE_STATS_REPORT_URL=disabled://none
    - --env=ORT_DISABLE_TELEMETRY=1

# The Jobs API is plain HTTP, so it listens on the head's loopback alone.
# With this provider, Ray's second autoscaler starts one worker too few, so the first is asked for,
# as RAY_UP_enable_autoscaler_v2=0 would.
head_start_ray_commands:
  - ray stop
  - >-
    RAY_enable_autoscaler_v2=0
    ray start --head --port=6379 --dashboard-host=127.0.0.1 --disable-usage-stats
    --autoscaling-config=~/ray_bootstrap_config.yaml

worker_start_ray_commands:
  - ray stop
  - ray start --address=$RAY_HEAD_IP:6379 --disable-usage-stats
