# A work queue: with no `completions`, the Job ends once its workers exit 0, as they do when the count is done.
apiVersion: batch/v1
kind: Job
metadata:
  name: fifteen-workers
spec:
  parallelism: 8
  # No limit: failures on one bad node, or evictions, must not end the workers on the others.
  backoffLimit: 2147483647
  template:
    metadata:
      labels:
        app.kubernetes.io/name: fifteen
        app.kubernetes.io/component: worker
    spec:
      restartPolicy: Never
      terminationGracePeriodSeconds: 15
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        fsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: worker
          image: fifteen
          args: [work, --server, "http://fifteen:1515", --token-file, /secret/token, --cache, /cache]
          env:
            # A worker that has drained would otherwise exit 0, and never be replaced.
            - name: FIFTEEN_EXIT_CODE_ON_STOP
              value: "143"
            - name: FIFTEEN_NAME
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
            # Wrong results are traced to the machine, which outlives the pod.
            - name: FIFTEEN_HOST
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
          # The worker takes its threads and its table's size from these limits.
          resources:
            limits:
              cpu: "4"
              memory: 4Gi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: cache
              mountPath: /cache
            - name: token
              mountPath: /secret
              readOnly: true
      volumes:
        # No sizeLimit: the table grows with the memory limit, and a pod that passes its sizeLimit is evicted.
        - name: cache
          emptyDir: {}
        - name: token
          secret:
            secretName: fifteen-token
            # The program reads it through fsGroup.
            defaultMode: 0440
