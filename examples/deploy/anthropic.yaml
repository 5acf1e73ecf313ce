name: deployer
version: "0.1.0"
description: Deploys a build, and asks before it touches production.

artifacts:
  - name: murmur/driver-anthropic
    runtime: driver
    gateway:
      endpoint: https://api.anthropic.com
      api_key: ${ANTHROPIC_API_KEY}
  - name: murmur/tool-request-input
    runtime: tool
    config: { options: true }
  - name: example/deploy
    runtime: tool
    source: ./deploy.ts

inference:
  model: claude-sonnet-5
  driver: { artifact: murmur/driver-anthropic }
  system_prompt_file: ./prompt.md
