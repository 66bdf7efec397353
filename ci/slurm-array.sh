#!/usr/bin/env bash
# Runs gpu-tidy as a Slurm job array, waits for it, and merges the shards' reports.
#
#   slurm-array.sh SHARDS [CHECK OPTIONS...] [--merge MERGE OPTIONS...]
#
# Run it from the project, on a file system that the nodes share. No GPU is needed. The exit status is merge's.
# GPU_TIDY names the binary, and CPUS the cores of each shard. sbatch reads SBATCH_PARTITION and the like itself.
set -euo pipefail
export GPU_TIDY=${GPU_TIDY:-gpu-tidy}

if [[ ! ${1:-} =~ ^[1-9][0-9]*$ ]]; then
  echo "usage: $0 SHARDS [CHECK OPTIONS...] [--merge MERGE OPTIONS...]" >&2
  exit 2
fi
shards=$1
shift
check=()
while (($#)) && [[ $1 != --merge ]]; do
  check+=("$1")
  shift
done
(($# == 0)) || shift

# A new folder, so that an earlier run's report cannot stand in for a shard that died.
reports=$(mktemp -d gpu-tidy-shards.XXXXXX)

# A shard that has findings or failures exits non-zero too, so merge is the judge.
sbatch --wait --job-name=gpu-tidy --array="1-$shards" --cpus-per-task="${CPUS:-4}" --output="$reports/%a.log" \
  /dev/stdin "$shards" "$reports" "${check[@]}" >&2 <<'SHARD' || true
#!/bin/sh
shards=$1 reports=$2
shift 2
exec "$GPU_TIDY" check --shard "$SLURM_ARRAY_TASK_ID/$shards" -j "$SLURM_CPUS_PER_TASK" \
  --format json --output "$reports/$SLURM_ARRAY_TASK_ID.json" "$@"
SHARD

status=0
"$GPU_TIDY" merge "$reports"/*.json "$@" || status=$?
if ((status < 2)); then
  rm -r "$reports"
else
  echo "the shards' logs are in $reports" >&2
fi
exit "$status"
