#!/bin/bash
# One sweep on a Ray cluster that lives as long as a Slurm job. With seedwise's environment active:
#
#   sbatch cluster/slurm.sbatch sweep.yaml [options of `seedwise run`]
#
# The default store works if the spec's folder is on a shared file system. When the job's time runs
# out or it is preempted, the same command resumes the sweep.
#SBATCH --job-name=seedwise
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=8
#SBATCH --gpus-per-node=1
#SBATCH --time=24:00:00
#SBATCH --requeue
#SBATCH --signal=B:TERM@60
set -euo pipefail

# Other users share these nodes: the token is this job's own, and so is the port.
RAY_AUTH_TOKEN=$(python -c 'import secrets; print(secrets.token_hex(32))')
export RAY_AUTH_TOKEN RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0
head=$(hostname -s)
port=$((20000 + SLURM_JOB_ID % 10000))

# As job steps, which Slurm ends with the job. `ray stop` would end your other jobs' Ray as well.
start_ray() {
  srun --nodes="$1" --ntasks="$1" "$2" --cpus-per-task="$SLURM_CPUS_PER_TASK" --kill-on-bad-exit=0 \
    ray start --block --num-cpus="$SLURM_CPUS_PER_TASK" --min-worker-port=0 --max-worker-port=0 \
    --dashboard-agent-listen-port=0 "${@:3}" >/dev/null &
}

wait_for_nodes() {
  timeout 300 python - "$head:$port" "$1" <<'PYTHON'
import sys, time, ray
ray.init(sys.argv[1], logging_level="ERROR")
while sum(node["Alive"] for node in ray.nodes()) < int(sys.argv[2]):
    time.sleep(1)
PYTHON
}

start_ray 1 --nodelist="$SLURMD_NODENAME" \
  --head --port="$port" --include-dashboard=false --temp-dir="/tmp/ray-$SLURM_JOB_ID"
for _ in $(seq 60); do wait_for_nodes 1 2>/dev/null && break; sleep 2; done
if ((SLURM_JOB_NUM_NODES > 1)); then
  start_ray $((SLURM_JOB_NUM_NODES - 1)) --exclude="$SLURMD_NODENAME" --address="$head:$port"
fi
wait_for_nodes "$SLURM_JOB_NUM_NODES"
exec seedwise run --address "$head:$port" "$@"
