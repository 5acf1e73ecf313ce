name: team-lunch
version: "0.1.0"

network:
  internal_port: 52222

artifacts:
  - { name: holdpoint/driver-scripted, runtime: driver }
  - { name: murmur/tool-request-input, runtime: tool, config: { options: true } }
  - { name: example/budget, runtime: tool, source: ./ask-finance.ts }

inference:
  driver: { artifact: holdpoint/driver-scripted, config: { script: ./script.yaml } }
  system_prompt: |
    You plan team lunches. Ask for the day and for dietary needs with tool-request-input, and for
    the budget with ask_finance. Ask all three in one turn.
