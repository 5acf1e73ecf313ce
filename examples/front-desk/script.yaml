turns:
  - calls:
      - { tool: invoices, args: { message: Pay invoice A-17. } }
      - { tool: releases, args: { message: Plan the next release. } }
      - { tool: refunds, args: { message: Refund order B-4. } }
  - text: "{{results.invoices}} {{results.releases}} {{results.refunds}}"
