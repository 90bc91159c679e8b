# Runs a checked collective over the GPUs of several nodes, with one pod on each. Set `completions`, `parallelism` and
# HIPSTRESS_PROCESSES to the number of nodes. For AMD, ask for amd.com/gpu. The image needs NCCL or RCCL beside hipstress.
apiVersion: v1
kind: Service
metadata:
  name: hipstress-collective
spec:
  # This gives each pod a name, by which the others find the first.
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    job-name: hipstress-collective
---
apiVersion: batch/v1
kind: Job
metadata:
  name: hipstress-collective
spec:
  completionMode: Indexed
  completions: 2
  parallelism: 2
  # A pod that fails must not be started again, nor take the others with it before they have written their reports.
  backoffLimitPerIndex: 0
  template:
    spec:
      restartPolicy: Never
      subdomain: hipstress-collective
      containers:
        - name: hipstress
          image: hipstress-with-nccl
          args: [run, --workload=collective, --duration=2m, --summary=/dev/termination-log]
          env:
            - {name: HIPSTRESS_PROCESSES, value: "2"}
            - {name: HIPSTRESS_RENDEZVOUS, value: hipstress-collective-0.hipstress-collective}
            - name: NODE_NAME
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
          resources:
            limits: {nvidia.com/gpu: 8}
          volumeMounts:
            - {name: shared-memory, mountPath: /dev/shm}
      volumes:
        # A container's own /dev/shm is too small for the library.
        - {name: shared-memory, emptyDir: {medium: Memory}}
