# A PACS, a viewer and the node on one machine, to try them out: see docs/deployment.md.
# Orthanc has no password here, so every port is published to this machine alone.
name: dicom-node

services:
  certificate:
    build: &image
      context: ../..
      dockerfile: deploy/container/Dockerfile
    entrypoint: [sh, -c]
    command:
      - >-
        cd /var/lib/dicom-node && { [ -f console.pem ] ||
        openssl req -x509 -newkey rsa:3072 -nodes -days 825 -subj /CN=localhost
        -addext subjectAltName=DNS:localhost -keyout console.key -out console.pem; }
    volumes:
      - node:/var/lib/dicom-node
    healthcheck:
      disable: true

  node:
    build: *image
    depends_on:
      certificate:
        condition: service_completed_successfully
    init: true
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    tmpfs: [/tmp]
    volumes:
      - ./dicom-node.toml:/etc/dicom-node/dicom-node.toml:ro
      - node:/var/lib/dicom-node
    ports:
      - 127.0.0.1:8080:8080
    restart: unless-stopped

  orthanc:
    image: orthancteam/orthanc:25.10.4
    environment:
      DICOM_WEB_PLUGIN_ENABLED: "true"
      OHIF_PLUGIN_ENABLED: "true"
    volumes:
      - ./orthanc.json:/etc/orthanc/orthanc.json:ro
      - ./route.lua:/etc/orthanc-scripts/route.lua:ro
      - orthanc:/var/lib/orthanc/db
    ports:
      - 127.0.0.1:8042:8042
      - 127.0.0.1:4242:4242
    restart: unless-stopped

volumes:
  node:
  orthanc:
