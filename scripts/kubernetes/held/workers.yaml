apiVersion: batch/v1
kind: Job
metadata:
  name: fifteen-workers
spec:
  parallelism: 8
  # A pod's replacement starts while it drains, and so can take its files.
  podReplacementPolicy: TerminatingOrFailed
  template:
    spec:
      # A worker that crashes starts again in the same pod, where its files are.
      restartPolicy: OnFailure
      terminationGracePeriodSeconds: 600
      containers:
        - name: worker
          env:
            - name: FIFTEEN_SCRATCH
              value: /scratch
            # Keep it under the request of ephemeral-storage.
            - name: FIFTEEN_SCRATCH_LIMIT
              value: 80GiB
            # The server and the other workers reach it at the pod's own address.
            - name: FIFTEEN_PEER_LISTEN
              valueFrom:
                fieldRef:
                  fieldPath: status.podIP
          # It is alone at that address, so it gets the first port of its range.
          ports:
            - name: levels
              containerPort: 15150
          lifecycle:
            # The worker is process 1. It exits once its files are handed over, which ends the wait too.
            # Failing that, SIGTERM follows shortly before the grace period is over.
            preStop:
              exec:
                command: [sh, -c, kill -USR1 1 && sleep 585]
          resources:
            requests:
              ephemeral-storage: 84Gi
          volumeMounts:
            - name: scratch
              mountPath: /scratch
      volumes:
        - name: scratch
          emptyDir: {}
