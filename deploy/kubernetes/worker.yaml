apiVersion: apps/v1
kind: Deployment
metadata:
  name: dicom-node-worker
spec:
  replicas: 2
  strategy:
    type: Recreate # two releases never share a ledger
  selector:
    matchLabels: &labels
      app.kubernetes.io/name: dicom-node
      app.kubernetes.io/component: worker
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
        - name: worker
          image: dicom-node
          args: [worker]
          env:
            - {name: DICOM_NODE_WORKERS, value: "4"}
          envFrom:
            - secretRef: {name: dicom-node}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          resources:
            requests: {cpu: "4", memory: 2Gi}
            limits: {memory: 4Gi}
          volumeMounts:
            - {name: config, mountPath: /etc/dicom-node, readOnly: true}
            - {name: spool, mountPath: /var/lib/dicom-node}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: config, configMap: {name: dicom-node}}
        - {name: spool, persistentVolumeClaim: {claimName: dicom-node-spool}}
        - {name: tmp, emptyDir: {}}
