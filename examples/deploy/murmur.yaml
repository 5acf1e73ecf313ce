name: deployer
version: "0.1.0"
description: Deploys a build, and asks before it touches production.

artifacts:
  # Plays turns from a file, so that no key is needed. anthropic.yaml is this agent on a real model.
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
