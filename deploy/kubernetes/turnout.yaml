# Needs a Secret named `turnout`, with the keys TURNOUT_STORE and TURNOUT_TOKENS.
apiVersion: v1
kind: Service
metadata:
  name: turnout
spec:
  # Headless, so that a gRPC client sees every pod and can take turns among them.
  clusterIP: None
  selector: {app: turnout}
  ports:
    - {name: grpc, port: 50051}
    - {name: http, port: 8080}
---
# A StatefulSet, so that a replaced pod gets its spool back and delivers what is in it.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: turnout
spec:
  serviceName: turnout
  replicas: 2
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app: turnout}
  template:
    metadata:
      labels: {app: turnout}
    spec:
      # Otherwise the Service above would set TURNOUT_PORT to a URL once it had a cluster IP.
      enableServiceLinks: false
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 45
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: turnout
          image: turnout:0.1.0
          envFrom:
            - secretRef: {name: turnout}
          env:
            - {name: TURNOUT_WORKERS, value: "2"}
          ports:
            - {name: grpc, containerPort: 50051}
            - {name: http, containerPort: 8080}
          startupProbe:
            grpc: {port: 50051}
            periodSeconds: 2
            failureThreshold: 90
          readinessProbe:
            grpc: {port: 50051}
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            grpc: {port: 50051}
            timeoutSeconds: 5
            failureThreshold: 6
          lifecycle:
            # Keep listening until the pod has left the Service's endpoints.
            preStop:
              exec: {command: [sleep, "5"]}
          resources:
            requests: {cpu: "1", memory: 512Mi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: rules-orders, mountPath: /rules/orders, readOnly: true}
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: rules-orders, configMap: {name: turnout-rules-orders}}
        - {name: tmp, emptyDir: {}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 5Gi}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: turnout
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: turnout}
