# The commit of one compaction, once compact-tasks.yaml is complete. Too early, it fails and names the missing tasks.
apiVersion: batch/v1
kind: Job
metadata:
  name: parka-compact-commit
spec:
  backoffLimit: 4
  ttlSecondsAfterFinished: 3600
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: parka
          image: parka:latest # built from deploy/Dockerfile
          args: [compact, $(TABLE), --instant=$(INSTANT), --commit, --memory=3GiB]
          envFrom:
            - configMapRef: {name: parka-compaction}
            - secretRef: {name: parka-storage, optional: true}
          resources:
            requests: {cpu: "1", memory: 4Gi}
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
