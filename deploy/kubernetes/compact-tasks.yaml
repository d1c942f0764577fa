# The tasks of one compaction. The ConfigMap gives TABLE and INSTANT; see docs/scaling.md.
apiVersion: batch/v1
kind: Job
metadata:
  name: parka-compact-tasks
spec:
  completionMode: Indexed
  completions: 64 # the N of --task below
  parallelism: 16
  backoffLimitPerIndex: 4
  ttlSecondsAfterFinished: 3600
  podFailurePolicy:
    rules:
      # An evicted task goes on where it stopped.
      - action: Ignore
        onPodConditions: [{type: DisruptionTarget, status: "True"}]
      # No retry mends wrong usage or a damaged table.
      - action: FailJob
        onExitCodes: {operator: In, values: [2, 5]}
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: parka
          image: parka:latest # built from deploy/Dockerfile
          args:
            - compact
            - $(TABLE)
            - --instant=$(INSTANT)
            - --task=$(JOB_COMPLETION_INDEX)/64
            - --threads=4
            - --memory=3GiB
          envFrom:
            - configMapRef: {name: parka-compaction}
            - secretRef: {name: parka-storage, optional: true}
          resources:
            requests: {cpu: "4", memory: 4Gi}
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            runAsNonRoot: true
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: tmp, emptyDir: {}}
