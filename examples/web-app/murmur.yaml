name: returns-desk
version: "0.1.0"

network:
  internal_port: 52222
  authentication:
    scheme: bearer
    credentials:
      shop: { delegate: true } # the web app, which speaks for its own users

artifacts:
  - { name: holdpoint/driver-scripted, runtime: driver }
  - { name: murmur/tool-request-input, runtime: tool }
  - { name: example/returns, runtime: tool, source: ./returns.ts }

inference:
  driver: { artifact: holdpoint/driver-scripted, config: { script: ./script.yaml } }
  system_prompt: |
    You arrange returns for a shop's customers. Ask which item goes back, then call book_pickup.
