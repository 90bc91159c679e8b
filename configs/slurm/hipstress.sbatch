#!/bin/bash
# Runs a scenario on every node of an allocation, and ends in one fleet report.
#
#   sbatch --nodes=16 --gpus-per-node=8 hipstress.sbatch burn-in
#   sbatch --nodelist='gpu[01-04]' --nodes=4 --gpus-per-node=8 --time=15:00:00 hipstress.sbatch acceptance
#
# The arguments go to `hipstress run`. The exit code is that of `hipstress compare`. Variables:
#
#   HIPSTRESS          the program (default: hipstress, from PATH)
#   HIPSTRESS_OUT      the reports' folder, which every node must share (default: ./hipstress-JOB)
#   HIPSTRESS_COMPARE  more flags for `hipstress compare`, such as "--baseline last-month"
#
#SBATCH --job-name=hipstress
#SBATCH --output=hipstress-%j.out
#SBATCH --time=30
#SBATCH --exclusive
#SBATCH --mem=0
#SBATCH --ntasks-per-node=1
# A node that dies is a finding, and no reason to stop the others or to start again.
#SBATCH --no-kill
#SBATCH --no-requeue
# Stop the runs ahead of the time limit, so that the reports do not depend on the site's KillWait.
#SBATCH --signal=TERM@30

set -uo pipefail
: "${SLURM_JOB_ID:?submit this script with sbatch, or run it inside salloc}"
hipstress=${HIPSTRESS:-hipstress}
out=${HIPSTRESS_OUT:-hipstress-$SLURM_JOB_ID}
read -ra compare_flags <<<"${HIPSTRESS_COMPARE:-}"
[ $# -gt 0 ] || set -- burn-in

mkdir -p "$out/logs" || exit 2
# An earlier run's report must not stand in for a node that writes none this time.
if ! mkdir "$out/nodes"; then
	echo "hipstress: $out already holds a run; set HIPSTRESS_OUT to a new folder" >&2
	exit 2
fi

# scancel and the time limit signal this shell too. It goes on to compare what the nodes saved.
trap : TERM INT

# Each node expects the GPUs that Slurm gave it, so that one which has left the bus is a fault.
# The exception is MIG, where the driver may show a process fewer instances than it was given.
# shellcheck disable=SC2016 # each node expands these for itself
on_node='
	[[ ${CUDA_VISIBLE_DEVICES:-} == *MIG-* || " $* " == *" --expect-devices"[\ =]* ]] && unset SLURM_GPUS_ON_NODE
	exec "$0" run ${SLURM_GPUS_ON_NODE:+"--expect-devices=$SLURM_GPUS_ON_NODE"} "$@"'
srun --nodes="$SLURM_JOB_NUM_NODES" --ntasks="$SLURM_JOB_NUM_NODES" --ntasks-per-node=1 --cpu-bind=none \
	--no-kill --kill-on-bad-exit=0 --wait=0 --output="$out/logs/%N.log" \
	bash -c "$on_node" "$hipstress" --json "$out/nodes/{host}.json" "$@"
status=$?

if [ -z "$(ls "$out/nodes")" ]; then
	echo "hipstress: no node wrote a report. The logs in $out/logs end with:" >&2
	tail -qn 5 "$out"/logs/*.log | awk '!seen[$0]++' >&2
	exit $((status == 2 ? 2 : 3))
fi

"$hipstress" compare "$out/nodes" --expect-hosts "$SLURM_JOB_NODELIST" \
	--json "$out/fleet.json" --html "$out/fleet.html" "${compare_flags[@]}" | tee "$out/fleet.txt"
