#!/bin/bash
# Runs configs/kubernetes against a real API server, Job controller and scheduler. There is no kubelet
# and no container: this script runs each pod's command on the emulator and posts its status.
# Needs etcd, kube-apiserver, kube-controller-manager, kube-scheduler, kubectl, jq and openssl on PATH.
set -euo pipefail
# shellcheck source=.ci/fleet/lib.sh
. "$(dirname "$0")/lib.sh"
isolate "$@"

openssl ecparam -name prime256v1 -genkey -noout -out accounts.key
token=$(openssl rand -hex 16)
echo "$token,test,test,system:masters" >tokens.csv
etcd --data-dir etcd >etcd.log 2>&1 &
# With no kubelet, nothing would ever lift a new node's not-ready taint.
kube-apiserver --etcd-servers=http://127.0.0.1:2379 --bind-address=127.0.0.1 --advertise-address=127.0.0.1 \
	--endpoint-reconciler-type=none --cert-dir=certs --token-auth-file=tokens.csv --service-cluster-ip-range=10.0.0.0/24 \
	--service-account-issuer=test --service-account-key-file=accounts.key --service-account-signing-key-file=accounts.key \
	--disable-admission-plugins=ServiceAccount,TaintNodesByCondition >apiserver.log 2>&1 &
export KUBECONFIG=$work/kubeconfig KUBECACHEDIR=$work/cache POLL_SECONDS=0.5
cat >"$KUBECONFIG" <<END
current-context: test
contexts: [{name: test, context: {cluster: test, user: test}}]
clusters: [{name: test, cluster: {server: "https://127.0.0.1:6443", certificate-authority: certs/apiserver.crt}}]
users: [{name: test, user: {token: "$token"}}]
END
await grep -q 'Serving securely' apiserver.log
await kubectl get namespace default
kube-controller-manager --kubeconfig="$KUBECONFIG" --controllers=job-controller --leader-elect=false --secure-port=0 >controller.log 2>&1 &
kube-scheduler --kubeconfig="$KUBECONFIG" --leader-elect=false --secure-port=0 >scheduler.log 2>&1 &

configs=$repo/configs/kubernetes
kubectl label namespace default pod-security.kubernetes.io/warn=baseline
check() { kubectl create --dry-run=server --validate=strict --warnings-as-errors -f "$1"; }
check "$configs/job-nvidia.yaml"
check "$configs/job-amd.yaml"
check "$configs/job-collective.yaml"
sed s/backoffLimit/backoffLimits/ "$configs/job-amd.yaml" >misspelt.yaml
expect "the server refuses a misspelt field" "$(check misspelt.yaml 2>&1)" '*unknown field*'

# node NAME RESOURCE CAPACITY ALLOCATABLE [SPEC]
node() {
	cat <<END
---
{apiVersion: v1, kind: Node, metadata: {name: $1}, spec: {${5:-}},
 status: {capacity: {pods: 9, cpu: 6, $2: $3}, allocatable: {pods: 9, cpu: 5900m, $2: $4}}}
END
}
{
	node good nvidia.com/gpu 2 2 'unschedulable: true, taints: [{key: nvidia.com/gpu, effect: NoSchedule}]'
	node short nvidia.com/gpu 3 2 'taints: [{key: example.com/quarantine, effect: NoExecute}]'
	node radeon amd.com/gpu 2 2
	node dark amd.com/gpu 0 0
	node plain memory 4 4
} | kubectl create -f -

scheduled() {
	kubectl get pods -o json | jq -c '.items[] | select(.spec.nodeName and .status.phase == "Pending")' >pods.json
	[ "$(wc -l <pods.json)" -ge "$1" ]
}

# Only a kubelet can serve a log, so this kubectl reads it from where the function below saves it.
mkdir bin pods
cat >bin/kubectl <<END
#!/bin/bash
[ "\$1" != logs ] || exec cat "$work/pods/\$2.log"
exec $(command -v kubectl) "\$@"
END
chmod +x bin/kubectl
ln -s "$hipstress" bin/hipstress
PATH=$work/bin:$PATH

# kubelet plays the part of the kubelets for the first $1 pods, once all are scheduled.
kubelet() {
	await scheduled "$1"
	local pod command code
	while read -r pod; do
		mapfile -t command < <(jq -r '.spec.containers[0] | .env[0].value as $gpus | .command[], .args[]
			| sub("\\$\\(GPUS\\)"; $gpus) | sub("/dev/termination-log"; "message")' <<<"$pod")
		NODE_NAME=$(jq -r .spec.nodeName <<<"$pod") "${command[@]}" --backend cpu --iterations 1 |
			cat >"pods/$(jq -r .metadata.name <<<"$pod").log" && code=0 || code=$?
		kubectl patch pod "$(jq -r .metadata.name <<<"$pod")" --subresource=status -p "$(jq -n --rawfile message message --argjson code $code '
			{status: {phase: (if $code == 0 then "Succeeded" else "Failed" end), containerStatuses: [
				{name: "hipstress", state: {terminated: {exitCode: $code, message: $message}}}]}}')"
	done <pods.json
}

# The emulator has two devices, so the node that should have three fails.
#
# each_node PODS ARGUMENT... runs the script, which is to start so many pods, with its reports in ./out.
each_node() {
	local code=0
	rm -rf out
	HIPSTRESS_OUT=out "$configs/each-node" "${@:2}" >verdicts &
	local pid=$!
	kubelet "$1" >&2
	wait $pid || code=$?
	echo "exit $code"
	cat verdicts
}
tainted() {
	kubectl get nodes -o json | jq -r '.items[] | select(any(.spec.taints[]?; .key == "hipstress/failed")).metadata.name'
}
nvidia=$configs/job-nvidia.yaml

expect "NVIDIA nodes" "$(each_node 2 "$nvidia")" $'exit 1\ngood PASS: *\nshort FAIL: *'
expect "their reports are saved" "$(jq -rs 'map("\(.host)=\(.verdict)") | join(" ")' out/nodes/*.json)" \
	'good=pass short=fail'
expect "and can be compared" "$("$hipstress" compare out/nodes)" '*nodes that failed:*short*'
expect "no node is tainted unasked" "$(tainted)" ''
expect "AMD nodes" "$(each_node 1 "$configs/job-amd.yaml")" $'exit 3\ndark ERROR: *device plugin\nradeon PASS: *'
expect "one pod on each GPU node, with all its GPUs and CPUs for them" "$(kubectl get pods -o json | jq -r '
	[.items[].spec | "\(.nodeName)=\(.containers[0].resources | "\(.limits[]),\(.requests.cpu)")"] | sort | join(" ")')" \
	'good=2,3 radeon=2,3 short=2,3'
kubectl label node good rack=12
expect "the nodes that a label selects" "$(each_node 1 "$nvidia" rack=12)" $'exit 0\ngood PASS: *'

kubectl taint node good hipstress/failed=true:NoSchedule
each_node 2 --taint "$nvidia"
expect "--taint marks the node that failed, and clears the one that passed" "$(tainted)" short

# GKE mounts the driver where only the image's own settings make the loader look.
echo >empty.c
mkdir -p gke/nvidia/lib64
gcc -shared -o gke/nvidia/lib64/libcuda.so.1 empty.c
loader_path=$(env -u LD_LIBRARY_PATH sh -c "$(sed -n 's/^ENV LD_LIBRARY_PATH=/echo /p' "$repo/Dockerfile")")
on_gke() {
	# shellcheck disable=SC2016 # the inner shell expands it
	unshare --mount sh -c 'mount --bind gke /usr/local && exec "$@"' sh "$@" devices --backend cuda 2>&1
}
expect "without the image's settings the driver is not found" "$(on_gke "$hipstress")" '*cannot open shared object*'
expect "with them it is" "$(on_gke env LD_LIBRARY_PATH="$loader_path" "$hipstress")" '*libcuda.so.1*cuInit*'
