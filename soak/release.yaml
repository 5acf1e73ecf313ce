# The manifest before the upgrade, with only what release 0.1.0 knows.
name: soak
version: "0.1.0"

network:
  push_allow: [127.0.0.1]
  authentication:
    scheme: bearer
    credentials:
      caller: { token: "${CALLER_TOKEN}" }
      approver-a: { token: "${APPROVER_A_TOKEN}", roles: [finance, operator] }
      approver-b: { token: "${APPROVER_B_TOKEN}", roles: [finance, operator] }

artifacts:
  - name: murmur/driver-anthropic
    runtime: driver
    gateway: { endpoint: "${MODEL_URL}", api_key: "${MODEL_KEY}" }
  - { name: murmur/tool-request-input, runtime: tool }
  - { name: soak/tools, runtime: tool, source: ./tools.mjs }

inference:
  model: claude-sonnet-5
  driver: { artifact: murmur/driver-anthropic }

notifications:
  - webhook: { url: "${WEBHOOK_URL}", secret: "${WEBHOOK_SECRET}" }
