apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: nnpipe
  labels:
    app.kubernetes.io/name: nnpipe
spec:
  serviceName: nnpipe
  # Shards do not depend on each other.
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      app.kubernetes.io/name: nnpipe
  template:
    metadata:
      labels:
        app.kubernetes.io/name: nnpipe
    spec:
      automountServiceAccountToken: false
      # These would be variables that start with NNPIPE_.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      # For models of your own, remove this, and copy them into an image that starts FROM this one.
      initContainers:
        - name: models
          image: nnpipe
          args: [models, fetch, yolox_s]
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: state, mountPath: /var/lib/nnpipe}
            - {name: cache, mountPath: /var/cache/nnpipe}
            - {name: tmp, mountPath: /tmp}
      containers:
        - name: nnpipe
          image: nnpipe
          args:
            - run
            - /etc/nnpipe/app.yaml
            - --http=0.0.0.0:8080
            - --shard=$(POD_NAME)/$(SHARDS)
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
            - name: SHARDS
              value: "set by kustomization.yaml"
            - name: NNPIPE_HTTP_TOKEN
              valueFrom:
                secretKeyRef: {name: nnpipe, key: NNPIPE_HTTP_TOKEN}
          # For NNPIPE_BROKER_*. The keys are files too, so NNPIPE_BROKER_CA may be /secrets/ca.crt.
          envFrom:
            - secretRef: {name: nnpipe}
          ports:
            - {name: http, containerPort: 8080}
          # GStreamer scans its plugins at a pod's first start.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          # A limit on the processor would pause the decoders too. Workers' shared memory counts here.
          resources:
            requests: {cpu: 2, memory: 1Gi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: config, mountPath: /etc/nnpipe, readOnly: true}
            - {name: secrets, mountPath: /secrets, readOnly: true}
            - {name: state, mountPath: /var/lib/nnpipe}
            - {name: cache, mountPath: /var/cache/nnpipe}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: config
          secret: {secretName: nnpipe-config}
        - name: secrets
          secret: {secretName: nnpipe}
        - name: cache
          emptyDir: {}
        - name: tmp
          emptyDir: {}
  # For the fetched models, and the spool, which takes up to 64 MiB for each stream.
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 2Gi}
