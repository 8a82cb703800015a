#!/bin/bash
# A study on every node of a Slurm job. From an environment that has debias-tune:
#
#   sbatch --nodes=4 --gpus-per-node=1 --cpus-per-task=8 examples/slurm.sh ablate --profile paper --out /shared/runs
#
# If the job reaches its time limit, submit it again.
#SBATCH --job-name=debias-tune
#SBATCH --ntasks-per-node=1
set -euo pipefail

export RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0
RAY_AUTH_TOKEN=$(python -c 'import secrets; print(secrets.token_hex(32))')
export RAY_AUTH_TOKEN
head=$SLURMD_NODENAME
port=$((20000 + SLURM_JOB_ID % 10000))
address=$(getent ahostsv4 "$head" | awk '{print $1; exit}')
cpus=${SLURM_CPUS_PER_TASK:-1}

# Each node's Ray is a job step, which Slurm ends with the job. `ray symmetric-run` would end with
# `ray stop`, which also stops your other jobs' Ray on the same node.
step=(srun --overlap --ntasks-per-node=1 --cpus-per-task="$cpus")
# Ray would count the machine's processors, not the job's.
start=(ray start --block --num-cpus="$cpus")

wait_for_nodes() {
  timeout 600 python - "$address:$port" "$1" <<'PYTHON'
import socket, sys, time

import ray

host, _, port = sys.argv[1].partition(":")
while socket.socket().connect_ex((host, int(port))):
    time.sleep(1)
ray.init(sys.argv[1], logging_level="ERROR")
while sum(node["Alive"] for node in ray.nodes()) < int(sys.argv[2]):
    time.sleep(1)
PYTHON
}

"${step[@]}" --nodes=1 --ntasks=1 --nodelist="$head" \
  "${start[@]}" --head --node-ip-address="$address" --port="$port" --include-dashboard=false &
wait_for_nodes 1
if ((others = SLURM_JOB_NUM_NODES - 1)); then
  "${step[@]}" --nodes="$others" --ntasks="$others" --exclude="$head" "${start[@]}" --address="$address:$port" &
  # The study sizes itself by the nodes that it finds.
  wait_for_nodes "$SLURM_JOB_NUM_NODES"
fi

debias-tune "$@" --address "$address:$port"
