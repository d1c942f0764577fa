# Sinks in one consumer group share the tables among them, and take over from a dead one.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: parka-sink
spec:
  replicas: 2 # more than there are topics stand by
  selector:
    matchLabels: {app.kubernetes.io/name: parka-sink}
  template:
    metadata:
      labels: {app.kubernetes.io/name: parka-sink}
    spec:
      terminationGracePeriodSeconds: 120 # for a last commit
      containers:
        - name: parka
          image: parka:latest # built from deploy/Dockerfile
          args:
            - sink
            - s3://lake/{1}
            - --from=kafka://kafka:9092
            - --topics-regex=shop\.public\.(.*)
            - --group=parka
            - --commit-every=1m
            - --metrics-addr=[$(POD_IP)]:9090
            - --threads=2
            - --memory=1536MiB
          env:
            - {name: PARKA_CACHE_DIR, value: /tmp/cache}
            - name: POD_IP
              valueFrom:
                fieldRef: {fieldPath: status.podIP}
          envFrom:
            - secretRef: {name: parka-storage, optional: true}
          ports:
            - {name: metrics, containerPort: 9090}
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 20
            timeoutSeconds: 5
          resources:
            requests: {cpu: "2", memory: 2Gi}
            limits: {memory: 2Gi}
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
