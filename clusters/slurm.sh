#!/usr/bin/env bash
# An archive on Slurm. With scrubtrack's venv active, and from a folder that all nodes share:
#   sbatch clusters/slurm.sh ARCHIVE --out OUT --models FOLDER
# Submit it again after a time limit or a lost node: it carries on from the checkpoints.
#SBATCH --job-name=scrubtrack
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=16
#SBATCH --gpus-per-node=2
#SBATCH --mem=48G
#SBATCH --time=24:00:00
#SBATCH --no-kill
set -euo pipefail

# Ray gets a private HOME. The empty cluster config there keeps it from asking cloud metadata
# addresses where it runs, and the token there is this job's alone.
export XDG_CACHE_HOME="${XDG_CACHE_HOME:-$HOME/.cache}"
export AWS_CONFIG_FILE="${AWS_CONFIG_FILE:-$HOME/.aws/config}"
export AWS_SHARED_CREDENTIALS_FILE="${AWS_SHARED_CREDENTIALS_FILE:-$HOME/.aws/credentials}"
ray_home=$(mktemp --directory "$PWD/.ray-home.XXXXXX")
# Ray leaves its address in its temporary folder, which would mislead the node's next user. This
# one is the job's own, on each node's own disk, with a name that is short enough for a socket.
export RAY_TMPDIR="/tmp/ray-$SLURM_JOB_ID.${ray_home##*.}"
steps=()

on_every_node() {
    srun --overlap --nodes="$SLURM_JOB_NUM_NODES" --ntasks-per-node=1 "$@"
}

clean_up() {
    kill "${steps[@]}" 2>/dev/null || true
    wait
    rm -rf "$ray_home" "$RAY_TMPDIR"
    on_every_node rm -rf "$RAY_TMPDIR" || true
}

trap clean_up EXIT
on_every_node mkdir --mode=700 "$RAY_TMPDIR"
echo '{}' >"$ray_home/ray_bootstrap_config.yaml"
mkdir --mode=700 "$ray_home/.ray"
install --mode=600 /dev/null "$ray_home/.ray/auth_token"
python -c 'import secrets; print(secrets.token_hex(32))' >"$ray_home/.ray/auth_token"
export HOME="$ray_home"
export RAY_AUTH_MODE=token
export RAY_USAGE_STATS_ENABLED=0
export RAY_USAGE_STATS_REPORT_URL=disabled://none
export ORT_DISABLE_TELEMETRY=1

mapfile -t nodes < <(scontrol show hostnames "$SLURM_JOB_NODELIST")
port=$((20000 + SLURM_JOB_ID % 10000))
address="${nodes[0]}:$port"

start_node() {
    local node=$1
    shift
    srun --nodes=1 --ntasks=1 --nodelist="$node" --cpus-per-task="$SLURM_CPUS_PER_TASK" \
        ray start --block --disable-usage-stats \
        --num-cpus="$SLURM_CPUS_PER_TASK" --num-gpus="${SLURM_GPUS_ON_NODE:-0}" "$@" &
    steps+=($!)
}

# This script runs on the first node, so the driver is beside the head.
start_node "${nodes[0]}" --head --port="$port" --include-dashboard=false
until ray status --address="$address" >/dev/null 2>&1; do
    kill -0 "${steps[0]}" # fails, and so ends the job, if the head has died
    sleep 2
done
for node in "${nodes[@]:1}"; do
    start_node "$node" --address="$address"
done

# Workers get work as they join. The job's exit status is the run's.
scrubtrack run "$@" --address "$address"
