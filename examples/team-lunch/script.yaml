turns:
  - calls:
      - tool: tool-request-input
        args: { prompt: Any dietary needs? }
      - tool: tool-request-input
        args: { prompt: Which day?, options: [Tuesday, Thursday] }
      - tool: ask_finance
        args: { question: What is the budget for each person? }
  - text: Lunch is on {{results.tool-request-input}}, at {{results.ask_finance}} a head.
