# A cluster on your PostgreSQL, Redis and shared storage: see docs/deployment.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - spool.yaml
  - listener.yaml
  - worker.yaml
configMapGenerator:
  - name: dicom-node
    files: [dicom-node.toml]
images:
  - name: dicom-node
    newName: dicom-node # where you pushed it
    newTag: 0.2.0
