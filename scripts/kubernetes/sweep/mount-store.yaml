- op: add
  path: /spec/template/spec/volumes/-
  value:
    name: store
    persistentVolumeClaim:
      claimName: fifteen-store
- op: add
  path: /spec/template/spec/containers/0/volumeMounts/-
  value:
    name: store
    mountPath: /store
- op: add
  path: /spec/template/spec/containers/0/args/-
  value: --store=/store/levels
# Where fsGroup does reach the store, each new pod would otherwise go through all of its files.
- op: add
  path: /spec/template/spec/securityContext/fsGroupChangePolicy
  value: OnRootMismatch
