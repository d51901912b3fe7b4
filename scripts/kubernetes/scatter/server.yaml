apiVersion: v1
kind: Service
metadata:
  name: fifteen
spec:
  selector:
    app.kubernetes.io/name: fifteen
    app.kubernetes.io/component: server
  ports:
    - name: grpc
      port: 1515
      targetPort: grpc
---
# The server stays up after the count, with the table in its log and on its page.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: fifteen-server
spec:
  serviceName: fifteen
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: fifteen
      app.kubernetes.io/component: server
  template:
    metadata:
      labels:
        app.kubernetes.io/name: fifteen
        app.kubernetes.io/component: server
    spec:
      automountServiceAccountToken: false
      # The Service's own FIFTEEN_* variables would be mixed in with the program's settings.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        fsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: server
          image: fifteen
          args: [serve, --state, /state/ledger.db, --listen, "0.0.0.0:1515", --token-file, /secret/token]
          envFrom:
            - configMapRef:
                name: fifteen-job
          ports:
            - name: grpc
              containerPort: 1515
          # The probe cannot speak TLS, and the server answers it in clear.
          readinessProbe:
            grpc:
              port: 1515
          resources:
            requests:
              cpu: 500m
              memory: 256Mi
            limits:
              memory: 512Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: state
              mountPath: /state
            - name: token
              mountPath: /secret
              readOnly: true
      volumes:
        - name: token
          secret:
            secretName: fifteen-token
            # The program reads it through fsGroup.
            defaultMode: 0440
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 2Gi
