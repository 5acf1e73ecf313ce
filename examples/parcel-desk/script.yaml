turns:
  - calls:
      - { tool: get_rate, args: { kilos: 3 } }
  - calls:
      - { tool: order_pickup, args: { kilos: 3 } }
  - branches:
      - when: We collect
        text: "{{result}} That costs {{results.get_rate}}."
      - text: The parcel was not sent.
