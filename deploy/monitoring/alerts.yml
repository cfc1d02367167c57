groups:
  - name: dicom-node
    rules:
      - alert: NodeDown
        expr: up{job="dicom-node"} == 0
        for: 2m
        annotations:
          summary: The node does not answer. Run dicom-node doctor.
      - alert: NothingArriving
        expr: time() - max(dicom_node_last_arrival_timestamp_seconds) > 2 * 3600
        annotations:
          summary: No image has come for two hours. Check the routing in the PACS.
      - alert: DeliveryStalled
        expr: >-
          max by (destination) (dicom_node_delivery_oldest_waiting_seconds) > 900
          unless max by (destination) (dicom_node_delivery_paused) == 1
        for: 2m
        annotations:
          summary: Results have waited for 15 minutes. dicom-node status gives the cause.
      - alert: AnalysisBehind
        expr: max(dicom_node_oldest_due_seconds) > 300
        annotations:
          summary: A job has waited five minutes for a worker.
      - alert: ResultsToWithdraw
        expr: max by (destination) (dicom_node_delivery_to_withdraw) > 0
        annotations:
          summary: A result may be in the wrong patient's record. Run dicom-node withdraw --list.
      - alert: JobsFailing
        expr: max(increase(dicom_node_outcomes_total{outcome="failed"}[1h])) > 3
        annotations:
          summary: Jobs are failing. Run dicom-node find --state failed.
      - alert: DiskFilling
        expr: min(dicom_node_free_bytes) < 5e9
        annotations:
          summary: Less than 5 GB is free. Make room, or lower keep_days.
