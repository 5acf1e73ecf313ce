turns:
  - calls:
      - tool: choose_handle
  - calls:
      - tool: verify_phone
  - branches:
      - when: '"verified":true'
        calls:
          - { tool: open_account, args: { plan: team } }
      - text: The phone could not be verified, so no account was opened.
  - text: No account was opened.
