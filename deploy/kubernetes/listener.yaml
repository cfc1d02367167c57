apiVersion: apps/v1
kind: Deployment
metadata:
  name: dicom-node-listener
spec:
  replicas: 2
  strategy:
    type: Recreate # two releases never share a ledger
  selector:
    matchLabels: &labels
      app.kubernetes.io/name: dicom-node
      app.kubernetes.io/component: listener
  template:
    metadata:
      labels: *labels
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10104
        runAsGroup: 10104
        fsGroup: 10104
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: listener
          image: dicom-node
          args: [serve]
          env:
            - {name: DICOM_NODE_WORKERS, value: "0"}
          envFrom:
            - secretRef: {name: dicom-node}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          resources:
            requests: {cpu: "1", memory: 512Mi}
            limits: {memory: 2Gi}
          ports:
            - {name: dicom, containerPort: 11112}
            - {name: console, containerPort: 8080}
          readinessProbe:
            httpGet: {path: /healthz, port: console, scheme: HTTPS}
          livenessProbe:
            tcpSocket: {port: dicom}
            initialDelaySeconds: 60
          volumeMounts:
            - {name: config, mountPath: /etc/dicom-node, readOnly: true}
            - {name: spool, mountPath: /var/lib/dicom-node}
            - {name: tmp, mountPath: /tmp}
            - {name: tls, mountPath: /etc/dicom-node-tls, readOnly: true}
      volumes:
        - {name: config, configMap: {name: dicom-node}}
        - {name: spool, persistentVolumeClaim: {claimName: dicom-node-spool}}
        - {name: tmp, emptyDir: {}}
        - {name: tls, secret: {secretName: dicom-node-tls}}
---
apiVersion: v1
kind: Service
metadata:
  name: dicom-node
spec:
  type: ClusterIP # to be reached from a PACS outside: an internal LoadBalancer
  selector:
    app.kubernetes.io/name: dicom-node
    app.kubernetes.io/component: listener
  ports:
    - {name: dicom, port: 11112, targetPort: dicom}
    - {name: console, port: 8080, targetPort: console}
