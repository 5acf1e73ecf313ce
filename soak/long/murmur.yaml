name: long
version: "0.1.0"

network:
  authentication:
    scheme: bearer
    credentials:
      approver: { token: "${APPROVER_TOKEN}", roles: [operator] }

artifacts:
  - name: murmur/driver-anthropic
    runtime: driver
    gateway: { endpoint: "${MODEL_URL}", api_key: "${MODEL_KEY}" }
  - { name: long/tools, runtime: tool, source: ./tools.mjs }

context: { max_tokens: 100000 }

inference:
  model: claude-sonnet-5
  driver: { artifact: murmur/driver-anthropic }
  max_turns: 10000

notifications:
  - webhook: { url: "${WEBHOOK_URL}", secret: "${WEBHOOK_SECRET}" }
