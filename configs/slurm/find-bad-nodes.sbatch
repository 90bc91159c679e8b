#!/bin/bash
# Finds the nodes of an allocation that fail or slow down a collective. All nodes run in pairs at once, and those of the
# pairs that did badly then meet sound partners: two or three rounds, however many nodes there are.
#
#   sbatch --nodes=512 --gpus-per-node=8 find-bad-nodes.sbatch [flags for `hipstress run`]
#
# The exit code is that of `hipstress pairs`. Variables:
#   HIPSTRESS        the program (default: hipstress on the path)
#   HIPSTRESS_OUT    a new folder that all nodes share (default: hipstress-JOBID)
#   HIPSTRESS_PAIRS  more flags for `hipstress pairs`
#SBATCH --job-name=hipstress-pairs
#SBATCH --output=hipstress-%j.out
#SBATCH --exclusive
#SBATCH --no-kill
#SBATCH --no-requeue
#SBATCH --time=30

set -uo pipefail
: "${SLURM_JOB_ID:?submit this script with sbatch, or run it inside salloc}"
hipstress=${HIPSTRESS:-hipstress}
out=${HIPSTRESS_OUT:-hipstress-$SLURM_JOB_ID}
read -ra pairs_flags <<<"${HIPSTRESS_PAIRS:-}"
[ $# -gt 0 ] || set -- --duration 20s

# Each node looks its partner up, and the first of the two waits for the other. A node that is in no pair has no work.
# shellcheck disable=SC2016 # each node expands these for itself
export on_node='
	read -r first line < <(awk -v node="$SLURMD_NODENAME" "\$1 == node || \$2 == node { print \$1, NR }" \
		"$HIPSTRESS_ROUND/pairs") || exit 0
	export HIPSTRESS_PROCESSES=2 HIPSTRESS_PROCESS=1 HIPSTRESS_RENDEZVOUS=$first:$((20000 + (SLURM_JOB_ID + line) % 10000))
	[ "$first" != "$SLURMD_NODENAME" ] || HIPSTRESS_PROCESS=0
	exec "$0" run --workload collective --json "$HIPSTRESS_ROUND/{host}.json" "$@" \
		>"$HIPSTRESS_ROUND/$SLURMD_NODENAME.log" 2>&1'

# A node that goes down leaves the allocation, so each round asks how many are left.
# shellcheck disable=SC2016 # each round expands these for itself
round='
	nodes=$(squeue --noheader --jobs="$SLURM_JOB_ID" --format=%D)
	exec srun --nodes="$nodes" --ntasks="$nodes" --ntasks-per-node=1 --cpu-bind=none --no-kill --kill-on-bad-exit=0 --wait=0 \
		bash -c "$on_node" "$0" "$@"'

mkdir -p "$out" || exit 2
"$hipstress" pairs --hosts "$SLURM_JOB_NODELIST" --out "$out" --json "$out/pairs.json" "${pairs_flags[@]}" \
	-- bash -c "$round" "$hipstress" "$@" | tee "$out/pairs.txt"
