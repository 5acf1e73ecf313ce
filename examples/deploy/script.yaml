turns:
  - calls:
      - tool: tool-request-input
        args:
          prompt: Which environment should build 41 go to?
          options: [staging, production]
  - branches:
      - when: staging
        calls: [{ tool: deploy, args: { build: 41, environment: staging } }]
      - when: prod
        calls: [{ tool: deploy, args: { build: 41, environment: production } }]
      - text: I know only staging and production, so I deployed nothing.
  - text: "{{result}}"
