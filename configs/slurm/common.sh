# shellcheck shell=bash
# What health-check, epilog and return-node share. It sets $hipstress, $node and $out.
#
# slurmd passes no environment, so set these variables in /etc/default/hipstress:
#
#   HIPSTRESS                 the program (default: hipstress, from PATH)
#   HIPSTRESS_FLAGS           more flags for health-check's `hipstress run health`
#   HIPSTRESS_NODE_FLAGS      what the node must be, for all three scripts, such as "--expect-devices 8"
#   HIPSTRESS_OUT             the folder for reports (default: /var/log/hipstress)
#   HIPSTRESS_DRAIN_UNTESTED  "yes" also drains a node that could not be tested, unless it was busy
#   HIPSTRESS_DRAIN_BUSY      "yes" makes health-check drain a node whose GPU is in use although it has no job

set -u
export PATH=$PATH:/usr/local/bin:/usr/bin:/bin
if [ -r /etc/default/hipstress ]; then
	set -a # so that the file can also set such variables as ROCM_PATH and SLURM_CONF
	# shellcheck source=/dev/null
	. /etc/default/hipstress
	set +a
fi
# shellcheck disable=SC2034 # for the calling script
hipstress=${HIPSTRESS:-hipstress}
node=${SLURMD_NODENAME:-$(hostname -s)}
out=${HIPSTRESS_OUT:-/var/log/hipstress}
# shellcheck disable=SC2034 # for the calling script
read -ra node_flags <<<"${HIPSTRESS_NODE_FLAGS:-}"

# finish tells the outcome to whoever ran the script, and to the system log. Its exit code is 0 unless one is given.
finish() {
	echo "$node: $1"
	logger --tag hipstress -- "$1" 2>/dev/null
	exit "${2:-0}"
}

# slurm bounds a call to the controller, since slurmd kills a health check after 60 s.
slurm() { timeout 3 "$@"; }

# node_jobs prints the jobs on the node, and fails if Slurm does not say.
node_jobs() { slurm squeue --noheader --nodelist="$node" --states=running,suspended,configuring --format=%i; }

# node_state prints "in-service", "untested" if these scripts drained the node for want of a verdict, or else
# "drained". It fails if Slurm does not say.
node_state() {
	local record
	record=$(slurm scontrol --oneliner show node "$node") || return
	if [[ ! $record =~ \ State=[^\ ]*(DRAIN|DOWN) ]]; then
		echo in-service
	elif [[ $record == *"Reason=hipstress: could not test"* ]]; then
		echo untested
	else
		echo drained
	fi
}

# keep STEM copies the files STEM.* to where no later check overwrites them, and adds a page for the vendor.
keep() {
	local kept file
	kept=$out/failures/$node-$(date -u +%Y%m%dT%H%M%S.%3NZ)
	mkdir -p "$out/failures"
	for file in "$1".{json,log}; do
		[ ! -e "$file" ] || cp "$file" "$kept.${file##*.}"
	done
	timeout 3 "$hipstress" report "$kept.json" --html "$kept.html" >/dev/null 2>&1
}

# drain REASON STEM drains the node and keeps the evidence. A node that is already drained keeps its reason, unless
# that only says that it was not tested.
drain() {
	local reason=${1//\"/\'} outcome=drained # scontrol takes double quotes apart
	if [ "$(node_state)" = drained ]; then
		outcome="the node was already drained"
	elif ! slurm scontrol update NodeName="$node" State=DRAIN Reason="hipstress: $reason"; then
		outcome="the node could NOT be drained"
	fi
	keep "$2"
	finish "$1 ($outcome)"
}

# untested REASON STEM ends a check that reached no verdict.
untested() {
	[ "${HIPSTRESS_DRAIN_UNTESTED:-}" != yes ] || drain "could not test: $1" "$2"
	finish "could not test: $1"
}

# act STATUS STEM does what the outcome of hipstress calls for, given its exit code and its files STEM.*.
act() {
	local line
	line=$(head -n 1 "$2.summary" 2>/dev/null)
	# A run that was killed has still saved the faults that it had found.
	if [[ $line == INCOMPLETE* ]] && grep -qs '"verdict": "fail"' "$2.json"; then
		line="FAIL: ${line#*; }"
	fi
	# slurmd runs the check as the node boots, when Fabric Manager may still be starting. The file says since when.
	local waiting=$out/$node.not-ready
	if grep -qs '"cause": "not-ready"' "$2.json" && [[ $line == ERROR* ]]; then
		[ -e "$waiting" ] || touch "$waiting"
		[ -n "$(find "$waiting" -mmin +10)" ] || finish "${line#ERROR: }"
	elif [ "$2" = "$out/$node" ]; then # An inspection does not start the runtime, and so cannot tell.
		rm -f "$waiting"
	fi
	case $1:$line in
	0:PASS*) finish "$line" ;;
	*:FAIL*) drain "bad GPU: ${line#FAIL: }" "$2" ;;
	124:* | 137:*) untested "hipstress did not end in time" "$2" ;;
	*:INTERRUPTED* | 143:*) finish "could not test: the check was stopped" ;;
	*:ERROR*)
		grep -qs '"cause": "busy"' "$2.json" || untested "${line#ERROR: could not test: }" "$2"
		[ "${HIPSTRESS_DRAIN_BUSY:-}" != yes ] || drain "${line#ERROR: }" "$2"
		finish "${line#ERROR: }"
		;;
	*) untested "exit code $1: $(head -n 1 "$2.log")" "$2" ;;
	esac
}
