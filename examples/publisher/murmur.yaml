name: publisher
version: "0.1.0"

network:
  internal_port: 52222

artifacts:
  - { name: holdpoint/driver-scripted, runtime: driver }
  - { name: example/newsroom, runtime: tool, source: ./newsroom.ts }
  - { name: example/journal, runtime: hook, source: ./journal.ts }

inference:
  driver: { artifact: holdpoint/driver-scripted, config: { script: ./script.yaml } }
  system_prompt: |
    You write release announcements. Read the changes, write the post, and publish it.
