name: payments

artifacts:
  - name: murmur/driver-anthropic
    runtime: driver
    gateway: { endpoint: "${MODEL_URL}", api_key: "${MODEL_KEY}" }
  - { name: murmur/tool-request-input, runtime: tool }
  - { name: soak/tools, runtime: tool, source: ./tools.mjs }

inference:
  model: claude-sonnet-5
  driver: { artifact: murmur/driver-anthropic }
