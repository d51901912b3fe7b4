# A server and a Job of workers. First write a token beside this file:
#   (umask 077 && openssl rand -hex 24 > scripts/kubernetes/scatter/token)
#   kubectl apply -k scripts/kubernetes/scatter
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - server.yaml
  - workers.yaml
images:
  # Set newName and newTag to where you pushed the image that the Dockerfile builds.
  - name: fifteen
    newName: fifteen
    newTag: 0.2.0
configMapGenerator:
  # The job, as the variables that `fifteen serve` reads.
  - name: fifteen-job
    literals:
      - FIFTEEN_BOARD=4x4
      - FIFTEEN_METRIC=mtm
      - FIFTEEN_DEPTH=26
secretGenerator:
  - name: fifteen-token
    files:
      - token
generatorOptions:
  disableNameSuffixHash: true
