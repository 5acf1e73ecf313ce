name: parcel-desk
version: "0.1.0"

network:
  internal_port: 52222

artifacts:
  - { name: holdpoint/driver-scripted, runtime: driver }
  - name: example/courier
    runtime: tool
    mcp: { command: node, args: [server.mjs] }
    idempotent: [get_rate]
    approval: { except: [get_rate] }

inference:
  driver: { artifact: holdpoint/driver-scripted, config: { script: ./script.yaml } }
  system_prompt: |
    You send parcels. Get the rate, then order the pickup. The courier asks for the address itself.
