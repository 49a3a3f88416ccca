# Each pod has its own cameras, so each gets its own name, such as nnpipe-0.nnpipe.
apiVersion: v1
kind: Service
metadata:
  name: nnpipe
  labels:
    app.kubernetes.io/name: nnpipe
spec:
  clusterIP: None
  # The metrics of a pod that is not ready are the ones that say why.
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: nnpipe
  ports:
    - name: http
      port: 8080
      targetPort: http
