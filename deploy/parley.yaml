# yaml-language-server: $schema=../schema/parley.schema.json
# What both replicas in compose.yaml run.
auth:
  apiKeys:
    - name: first
      sha256: ${API_KEY_SHA256}
operator: { port: 9090 }

# The password comes from PGPASSWORD, where it needs no escaping.
store: postgres://parley@postgres/parley
blobs:
  s3:
    url: http://s3:8333/parley
    accessKeyId: parley
    secretAccessKey: ${S3_SECRET}

agents:
  echo:
    url: http://agent:8080
    path: /
