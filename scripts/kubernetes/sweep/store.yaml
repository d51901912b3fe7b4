apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: fifteen-store
spec:
  # Needs a storageClassName with a POSIX file system that many nodes can write: NFS, Lustre or CephFS.
  accessModes: [ReadWriteMany]
  resources:
    requests:
      storage: 1Ti
---
# By default fsGroup does not reach a ReadWriteMany volume, so a new one is root's alone. This opens it to the pods.
apiVersion: batch/v1
kind: Job
metadata:
  name: fifteen-open-store
  labels:
    needs-root: "true"
spec:
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      containers:
        - name: chmod
          image: busybox:1.37
          command: [chmod, a+rwx, /store]
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: store
              mountPath: /store
      volumes:
        - name: store
          persistentVolumeClaim:
            claimName: fifteen-store
