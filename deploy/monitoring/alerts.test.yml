rule_files: [alerts.yml]

tests:
  - interval: 1m
    input_series:
      - series: dicom_node_last_arrival_timestamp_seconds
        values: 0x200
      - series: dicom_node_delivery_oldest_waiting_seconds{destination="down"}
        values: 0+60x200
      - series: dicom_node_delivery_oldest_waiting_seconds{destination="paused"}
        values: 0+60x200
      - series: dicom_node_delivery_paused{destination="paused"}
        values: 1x200
    alert_rule_test:
      - {eval_time: 10m, alertname: DeliveryStalled}
      - eval_time: 20m
        alertname: DeliveryStalled
        exp_alerts:
          - exp_labels: {destination: down}
            exp_annotations:
              summary: Results have waited for 15 minutes. dicom-node status gives the cause.
      - {eval_time: 110m, alertname: NothingArriving}
      - eval_time: 130m
        alertname: NothingArriving
        exp_alerts:
          - exp_annotations:
              summary: No image has come for two hours. Check the routing in the PACS.
