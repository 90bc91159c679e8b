# Burns in the NVIDIA GPUs of one node. `each-node job-nvidia.yaml` runs it once on each node that has any.
# The verdict is the container's termination message, and its log has the report, as JSON and as text.
apiVersion: batch/v1
kind: Job
metadata:
  generateName: hipstress-
  labels:
    app.kubernetes.io/name: hipstress
spec:
  # A second try would hide a fault that comes and goes.
  backoffLimit: 0
  # This includes the wait for the GPUs to be free. Raise it for a longer scenario.
  activeDeadlineSeconds: 3600
  template:
    metadata:
      labels:
        app.kubernetes.io/name: hipstress
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      tolerations:
        # New, suspect and repaired nodes are cordoned or quarantined while they are tested, with taints that differ
        # from site to site.
        - {operator: Exists}
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: hipstress
          # Built from the Dockerfile at the top of the source tree.
          image: registry.example.com/hipstress:nvidia
          # With one stream for both outputs, no line of text can land in the middle of the JSON.
          command: [sh, -c, 'exec hipstress "$@" 2>&1', sh]
          args: [run, burn-in, --expect-devices=$(GPUS), --summary=/dev/termination-log, --json=-]
          env:
            - name: GPUS
              value: "1"
            - name: NODE_NAME
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
          resources:
            # A GPU whose thread waits for a CPU goes idle, and its rate then says nothing.
            requests:
              cpu: 2
            limits:
              nvidia.com/gpu: 1
          # Bad flags leave no summary, and the end of the log says why.
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
