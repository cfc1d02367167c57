rule_files: [alerts.yml]

scrape_configs:
  # One listener is enough, even for a cluster: the metrics come from the ledger.
  - job_name: dicom-node
    scrape_interval: 30s
    authorization:
      credentials_file: token # dicom-node token > token
    static_configs:
      - targets: ["127.0.0.1:8080"]
