turns:
  - calls:
      - tool: tool-request-input
        args: { prompt: Which item would you like to return? }
  - calls:
      - tool: book_pickup
        args: { item: "{{result}}" }
  - branches:
      - when: will collect
        text: "{{result}}"
      - text: No pickup was booked.
