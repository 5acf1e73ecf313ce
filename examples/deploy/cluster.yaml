name: deployer
version: "0.1.0"
description: Deploys a build, and asks before it touches production.

network:
  public_url: ${PUBLIC_URL:-http://localhost:8080}
  authentication:
    scheme: bearer
    credentials:
      operator: { token: "${OPERATOR_TOKEN}" }
      # May start tasks and answer their questions, but approves nothing.
      ci: { token: "${CI_TOKEN}" }

artifacts:
  - name: holdpoint/driver-scripted
    runtime: driver
    config: { script: ./script.yaml }
  - name: murmur/tool-request-input
    runtime: tool
    config: { options: true }
  - name: example/deploy
    runtime: tool
    source: ./deploy.ts

inference:
  driver: { artifact: holdpoint/driver-scripted }
  system_prompt_file: ./prompt.md
