name: front-desk
version: "0.1.0"
description: Hands work to the team's agents.

network:
  internal_port: 52222

agents:
  - ./invoices/murmur.yaml
  - ./releases/murmur.yaml
  - ./refunds.ts

artifacts:
  - { name: holdpoint/driver-scripted, runtime: driver }
  - { name: example/invoices, runtime: tool, agent: invoices }
  - { name: example/releases, runtime: tool, agent: releases }
  - { name: example/refunds, runtime: tool, agent: refunds }

inference:
  driver: { artifact: holdpoint/driver-scripted, config: { script: ./script.yaml } }
  system_prompt: You run the front desk. Hand each job to the agent for it, then say what happened.
