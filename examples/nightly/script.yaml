# Each turn is said to cost four cents, so the budget is spent after the third.
turns:
  - calls: [{ tool: read_invoice }]
    tokens: &four-cents { input: 12000, output: 270 }
  - calls: [{ tool: ask_bank }]
    tokens: *four-cents
  - branches:
      - said: taxi
        calls: [{ tool: write_report, args: { leaveOut: [Taxi] } }]
      - calls: [{ tool: write_report, args: { leaveOut: [] } }]
    tokens: *four-cents
  - text: "{{result}}"
    tokens: *four-cents
