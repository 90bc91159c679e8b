#!/bin/bash
# Runs configs/slurm on a real Slurm of three nodes, whose GPUs are the emulator's devices.
# Needs slurmctld, slurmd, slurm-client, munge and jq.
set -euo pipefail
# shellcheck source=.ci/fleet/lib.sh
. "$(dirname "$0")/lib.sh"
isolate "$@"
configs=$repo/configs/slurm

export SLURM_CONF=$work/slurm.conf
cat >"$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=localhost
AuthInfo=socket=$work/munge.socket
StateSaveLocation=$work/state
SlurmctldPidFile=$work/slurmctld.pid
SlurmdPidFile=$work/%n.pid
SlurmdSpoolDir=$work/spool-%n
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
GresTypes=gpu
HealthCheckProgram=$work/health-check
HealthCheckInterval=3600
HealthCheckNodeState=IDLE
Prolog=$work/prolog
Epilog=$work/epilog
NodeName=n[1-3] NodeHostname=localhost Port=[7001-7003] CPUs=2 Gres=gpu:2
PartitionName=all Nodes=ALL Default=yes
END
echo 'Name=gpu File=/dev/null,/dev/zero Flags=nvidia_gpu_env' >gres.conf

# This stands for hipstress on the nodes. It runs the emulator, and adds the flags in the file NODE.flags to a run.
# A health check that has no duration there makes one pass.
cat >emulated <<END
#!/bin/bash
export HIPSTRESS_EMULATOR_SYSFS=$work/sysfs-\$SLURMD_NODENAME
flags=\$(cat "$work/\$SLURMD_NODENAME.flags" 2>/dev/null)
[[ \$2 != health || \$flags == *--duration* ]] || flags+=' --iterations 1'
# The nodes' names are only Slurm's, and all are this machine.
[ -z "\${HIPSTRESS_RENDEZVOUS:-}" ] || export HIPSTRESS_RENDEZVOUS=127.0.0.1:\${HIPSTRESS_RENDEZVOUS##*:}
case \$1 in
run) exec "$hipstress" "\$@" --backend cpu \$flags ;;
inspect) exec "$hipstress" "\$@" --backend cpu ;;
*) exec "$hipstress" "\$@" ;;
esac
END
# These stand for the scripts with /etc/default/hipstress.
for script in health-check epilog return-node; do
	cat >$script <<END
#!/bin/bash
set -o pipefail
export SLURM_CONF=$SLURM_CONF HIPSTRESS=\${PROGRAM:-$work/emulated} HIPSTRESS_OUT=$work/health
export HIPSTRESS_FLAGS='--timeout 30s' HIPSTRESS_NODE_FLAGS=\${NODE_FLAGS-'--expect-devices 2'}
"$configs/$script" "\$@" | tee -a "$work/$script.log"
END
done
printf '#!/bin/sh\nexec %s/health-check --yield\n' "$work" >prolog
chmod +x emulated health-check epilog return-node prolog
export HIPSTRESS=$work/emulated HIPSTRESS_COMPARE=--allow-emulated

for sensors in sysfs-n{1,2,3}/bus/pci/devices/0000:0{0,1}:00.0; do
	mkdir -p "$sensors/hwmon/hwmon0"
	echo 45000 >"$sensors/hwmon/hwmon0/temp1_input"
	echo edge >"$sensors/hwmon/hwmon0/temp1_label"
	echo 0 >"$sensors/gpu_busy_percent"
done
# load NODE PERCENT sets how busy the node's first GPU looks.
load() { echo "$2" >"sysfs-$1/bus/pci/devices/0000:00:00.0/gpu_busy_percent"; }
# leak NODE BYTES sets how much memory of the node's first GPU is in use, although no process holds any.
leak() {
	mkdir -p "sysfs-$1/class/kfd/kfd/proc"
	echo "$2" >"sysfs-$1/bus/pci/devices/0000:00:00.0/mem_info_vram_used"
	echo $((64 << 30)) >"sysfs-$1/bus/pci/devices/0000:00:00.0/mem_info_vram_total"
}
load n3 100
echo '--inject flip' >n2.flags

mungekey --create --keyfile=munge.key
munged --foreground --force --socket="$work/munge.socket" --key-file=munge.key --pid-file=munge.pid --seed-file=munge.seed 2>munged.log &
await test -S munge.socket
slurmctld -D 2>slurmctld.log &
await scontrol ping
for node in n1 n2 n3; do
	slurmd -D -N $node 2>$node.log &
done

# A node that has just been resumed has a * after its state, until it has answered slurmctld.
state() { sinfo --noheader --Node --nodes="$1" --format='%T %E' | sed 's/^\([a-z]*\)\*/\1/'; }
idle() { [ "$(sinfo --noheader --format=%T)" = idle ]; }
resume() { scontrol update NodeName="$1" State=RESUME; }
kept() { find health/failures -name "$1-*" -printf '%f\n' | sed 's/.*\.//' | sort | paste -sd ' '; }
# It first waits for any round that slurmctld has asked for.
check() { flock "health/$1.lock" true && SLURMD_NODENAME=$1 ./health-check; }

return_node() { SLURMD_NODENAME=$1 ./return-node burn-in --iterations 1 | tail -n 1 && echo "exit 0" || echo "exit $?"; }

# slurmd runs the health check as it starts.
for node in n1 n2 n3; do
	await grep -q "^$node: " health-check.log
done
registered() { [[ $(sinfo --noheader --format=%T) != *unknown* ]]; }
await registered
expect "a good node stays in service" "$(state n1) $(grep -m 1 ^n1 health-check.log)" 'idle none n1: PASS: *'
expect "a bad GPU drains its node" "$(state n2)" 'drained hipstress: bad GPU: *device*'
expect "a busy GPU is not tested" "$(state n3) $(grep -m 1 ^n3 health-check.log)" 'idle none n3: could not test: *busy*'
expect "nor is it drained on request" "$(HIPSTRESS_DRAIN_UNTESTED=yes check n3; state n3)" $'n3: could not test: *\nidle none'
expect "unless a busy GPU on an idle node is to be" "$(HIPSTRESS_DRAIN_BUSY=yes check n3; state n3)" \
	'*drained hipstress: could not test: *busy*'
resume n3
load n3 0
expect "a node with no GPU is not called bad" "$(NODE_FLAGS='' CUDA_VISIBLE_DEVICES=-1 check n3; state n3)" $'n3: could not test: *\nidle none'
NODE_FLAGS='' CUDA_VISIBLE_DEVICES=-1 HIPSTRESS_DRAIN_UNTESTED=yes check n3
expect "but is drained on request" "$(state n3)" 'drained hipstress: could not test: *'
expect "a node is not tested while Slurm cannot tell of its jobs" \
	"$(check n9)" 'n9: could not test: Slurm did not say *'
echo '--inject flip --duration 30s' >n3.flags
check n3 >killed &
await grep -q mismatch health/n3.summary
await grep -q '"kind": "mismatch"' health/n3.json
pkill -KILL --parent "$(<health/n3.lock)"
wait $!
rm n3.flags
expect "a fault drains the node even if the check is killed" "$(state n3)" 'drained hipstress: bad GPU: device *mismatch*'
scontrol update NodeName=n2 State=DRAIN Reason='new fan'
expect "a node under repair is not loaded, and keeps its reason" "$(check n2; state n2)" \
	$'n2: could not test: the node is out of service\ndrained new fan'

expect "a node that is still bad stays drained" "$(return_node n2; state n2)" $'*stays drained)\nexit 1\ndrained new fan'
mv n2.flags planted.flags
expect "a repaired one returns" "$(return_node n2; state n2)" $'n2: PASS*back in service)\nexit 0\nidle*'
expect "one that is in service is not loaded" "$(return_node n2)" $'*drain it first\nexit 3'
expect "a later pass leaves the failures' reports" "$(check n2) $(kept n2)" 'n2: PASS*html html json json log log'
expect "which still say why" "$(jq -rs 'map(.faults[0].kind) | join(" ")' health/failures/n2-*.json)" 'mismatch mismatch'

resume n3
# This machine has no driver, so the real program finds what it would if the driver had died.
expect "a dead driver drains a node that should have GPUs" "$(PROGRAM=$hipstress check n3; state n3)" \
	'*drained hipstress: bad GPU: *'
resume n3
# This stands for hipstress on a node whose runtime answers error 802.
cat >not-ready <<'END'
#!/bin/bash
[ "$1" = run ] || exit
echo 'ERROR: could not test: not ready' >"$4"
echo '{"cause": "not-ready"}' >"$6"
exit 3
END
chmod +x not-ready
booting() { PROGRAM=$work/not-ready HIPSTRESS_DRAIN_UNTESTED=yes check n3 && state n3; }
expect "a node that waits for Fabric Manager is not drained" "$(booting)" '*idle none'
touch --date='11 minutes ago' health/n3.not-ready
expect "until it has waited for long" "$(booting)" '*drained hipstress: could not test: not ready'
resume n3
leak n3 $((40 << 30))
expect "so does leaked memory" "$(check n3; state n3)" '*drained hipstress: bad GPU: *leaked memory*'
resume n3
await idle

# The Epilog of a job that had one GPU inspects both.
srun --nodelist=n1,n3 --nodes=2 --gpus-per-node=1 true
await grep -q '^n1: ' epilog.log
await grep -q '^n3: ' epilog.log
expect "the Epilog passes a good node" "$(grep ^n1 epilog.log)" 'n1: PASS: *2 devices*'
expect "and drains one whose memory does not come back" "$(state n3)" 'drain* hipstress: bad GPU: *leaked memory*'
resume n3
(sleep 5 && leak n3 0) &
expect "but waits for memory that does" "$(SLURMD_NODENAME=n3 ./epilog)" 'n3: PASS: *'
wait $!
mv planted.flags n2.flags
await idle

# submit OUT ARGUMENT... starts a job with its reports in OUT, and sets $job.
submit() {
	export HIPSTRESS_OUT=$work/$1
	shift
	job=$(sbatch --parsable --gpus-per-node=2 "$@")
}
ended() { [ -z "$(squeue --noheader --jobs="$job")" ]; }
exit_code() { await ended && scontrol --oneliner show job "$job" | grep -oP ' ExitCode=\K\d+'; }
verdicts() { jq -rs 'map("\(.host)=\(.verdict)") | join(" ")' "$HIPSTRESS_OUT"/nodes/*.json; }
script=$configs/hipstress.sbatch

submit planted --nodes=3 "$script" burn-in --iterations 1
expect "one planted fault fails the fleet" "$(exit_code) $(verdicts)" '1 n1=pass n2=fail n3=pass'
expect "the fleet report names the node" "$(jq -r .verdict planted/fleet.json) $(cat planted/fleet.txt)" 'fail *n2*'
test -s planted/fleet.html

HIPSTRESS_PAIRS=--allow-emulated submit pairs --nodes=3 "$configs/find-bad-nodes.sbatch" --iterations 1 --elements 64
expect "pairs find the bad node" "$(exit_code) $(jq -c '[.findings[].hosts[]]' pairs/pairs.json)" '1 ?"n2"?'
rm n2.flags

HIPSTRESS_RENDEZVOUS=n1:7100 submit collective --nodes=2 "$script" --workload collective --iterations 2 --elements 64
expect "two nodes run one collective" "$(exit_code) $(jq -r '.notes[]' collective/nodes/*.json | uniq -c)" '0 *2 collective ran on 4 ranks*'

submit counted --nodes=1 "$script" smoke --expect-devices 1
expect "a count of the user's own replaces Slurm's" "$(exit_code)" 0

submit usage --nodes=2 "$script" no-such-scenario
expect "bad arguments are told" "$(exit_code) $(cat "hipstress-$job.out")" '2 *no-such-scenario*'

# Slurm hides all but the allocated GPU, here with a job on the node's first one.
srun --nodelist=n1 --gpus=1 sh -c 'touch past-prolog; exec sleep 120' 2>/dev/null &
await test -e past-prolog
expect "a node with a job is left alone" "$(check n1)" 'n1: could not test: the node is running a job'
expect "only the allocated GPU is tested" \
	"$(srun --nodelist=n1 --gpus=1 ./emulated run smoke --json - 2>/dev/null | jq -r '"\(.verdict) \(.environment.CUDA_VISIBLE_DEVICES) \(.devices | length)"')" 'pass 1 1'
scancel --nodelist=n1
await idle

# A job arrives in the middle of a check, which then makes way.
echo '--duration 30s' >n1.flags
check n1 >yielded &
await grep -q INCOMPLETE health/n1.summary
rm n1.flags
long=(smoke --duration 10m --threads 2 --streams 1 --pulse 1s)
submit cancelled --nodes=2 --nodelist=n1,n2 "$script" "${long[@]}"
wait $!
expect "the check yields to a job" "$(cat yielded)" 'n1: could not test: the check was stopped'

# scancel sends the same signals as the time limit itself. slurmctld sends the warning before the limit
# at its next look at the clock, which is within 30 s.
cancelled=$job
submit limit --nodes=1 --nodelist=n3 --time=1 "$script" "${long[@]}"
await test -s cancelled/nodes/n1.json -a -s cancelled/nodes/n2.json
scontrol update NodeName=n2 State=DOWN Reason=test
one_run_left() { [ "$(pgrep --count --full ' run .*/cancelled/.* --backend cpu')" = 1 ]; }
await one_run_left
scancel "$cancelled"
expect "the time limit leaves a report" "$(exit_code) $(verdicts) $(jq -r .verdict limit/fleet.json)" '3 n3=interrupted error'
job=$cancelled HIPSTRESS_OUT=cancelled
await ended
expect "so does scancel, after a node went down" "$(verdicts) $(jq -r .verdict cancelled/fleet.json)" 'n1=interrupted n2=incomplete error'
