# The whole 4x4 table: the server and workers of ../scatter, sharing one store.
# Write ../scatter/token and set the image there, then: kubectl apply -k scripts/kubernetes/sweep
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../scatter
  - store.yaml
configMapGenerator:
  - name: fifteen-job
    behavior: replace
    literals:
      - FIFTEEN_BOARD=4x4
      - FIFTEEN_METRIC=mtm
generatorOptions:
  disableNameSuffixHash: true
patches:
  - path: mount-store.yaml
    target:
      name: fifteen-(server|workers)
