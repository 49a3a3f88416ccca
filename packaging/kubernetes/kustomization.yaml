# kubectl create secret generic nnpipe --from-literal=NNPIPE_HTTP_TOKEN="$(openssl rand -hex 16)"
# kubectl apply -k packaging/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources:
  - service.yaml
  - statefulset.yaml

images:
  - name: nnpipe
    newName: registry.example/nnpipe
    newTag: 0.1.0

# The number of shards. Change it here: 'kubectl scale' and overlays would not tell the pods.
replicas:
  - name: nnpipe
    count: 3

# A Secret, since cameras' addresses hold passwords. A change to it restarts the pods in turn.
secretGenerator:
  - name: nnpipe-config
    files:
      - app.yaml

replacements:
  - source:
      kind: StatefulSet
      fieldPath: spec.replicas
    targets:
      - select:
          kind: StatefulSet
        fieldPaths:
          - spec.template.spec.containers.[name=nnpipe].env.[name=SHARDS].value
