apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: dicom-node-spool
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests:
      storage: 500Gi
