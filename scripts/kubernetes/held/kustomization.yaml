# The whole 4x4 table with no shared volume: the workers of ../scatter hold the levels on their nodes' own disks.
# Write ../scatter/token and set the image there, then: kubectl apply -k scripts/kubernetes/held
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../scatter
configMapGenerator:
  - name: fifteen-job
    behavior: replace
    literals:
      - FIFTEEN_BOARD=4x4
      - FIFTEEN_METRIC=mtm
      - FIFTEEN_ENGINE=sweep
      # A pod that has gone never brings its files back. This outlasts the pause before a crashed worker restarts.
      - FIFTEEN_HOLDER_TIMEOUT=10m
generatorOptions:
  disableNameSuffixHash: true
patches:
  - path: workers.yaml
