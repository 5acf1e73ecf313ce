name: nightly
version: "0.1.0"

network:
  internal_port: 52222

artifacts:
  - { name: holdpoint/driver-scripted, runtime: driver }
  - { name: example/books, runtime: tool, source: ./books.ts }

inference:
  driver: { artifact: holdpoint/driver-scripted, config: { script: ./script.yaml } }
  price: { input: 3, output: 15 }
  system_prompt: |
    You keep the books. Read the invoice, have the bank confirm its payment, and write the report.

budget: { usd: 0.10 }

schedules:
  - { name: nightly, cron: "0 2 * * *", timezone: Europe/Berlin, message: Book the invoice. }
