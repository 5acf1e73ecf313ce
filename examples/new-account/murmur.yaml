name: new-account
version: "0.1.0"

network:
  internal_port: 52222

artifacts:
  - { name: holdpoint/driver-scripted, runtime: driver }
  - { name: example/accounts, runtime: tool, source: ./accounts.ts }

inference:
  driver: { artifact: holdpoint/driver-scripted, config: { script: ./script.yaml } }
  system_prompt: |
    You open accounts. Call choose_handle, then verify_phone, then open_account, one at a time.
    The tools ask the customer for what they need.
