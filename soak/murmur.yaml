name: soak
version: "0.2.0"
agents: [./payments.yaml]

network:
  public_url: "${PUBLIC_URL}"
  push_allow: [127.0.0.1]
  authentication:
    scheme: bearer
    credentials:
      caller: { token: "${CALLER_TOKEN}" }
      outsider: { token: "${OUTSIDER_TOKEN}", may_ask: [finance] }
      approver-a:
        { token: "${APPROVER_A_TOKEN}", roles: [finance, sre, operator], slack: U0APPROVER }
      approver-b: { token: "${APPROVER_B_TOKEN}", roles: [finance, sre, operator] }

artifacts:
  - name: murmur/driver-anthropic
    runtime: driver
    gateway: { endpoint: "${MODEL_URL}", api_key: "${MODEL_KEY}" }
  - { name: murmur/tool-request-input, runtime: tool }
  - { name: soak/tools, runtime: tool, source: ./tools.mjs, expose: true }
  - { name: soak/payments, runtime: tool, agent: payments }

inference:
  model: claude-sonnet-5
  driver: { artifact: murmur/driver-anthropic }

notifications:
  - webhook: { url: "${WEBHOOK_URL}", secret: "${WEBHOOK_SECRET}" }
  - roles: [sre]
    slack:
      api_url: "${SLACK_URL}"
      bot_token: "${SLACK_BOT_TOKEN}"
      signing_secret: "${SLACK_SIGNING_SECRET}"
      channel: C0APPROVALS
