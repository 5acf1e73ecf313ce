turns:
  - calls:
      - tool: list_changes
  - calls:
      - tool: publish
        args:
          slug: whats-new
          title: What is new this week
          body: "Two fixes are out today.\n\n{{results.list_changes}}"
  - branches:
      - when: Published as
        text: "{{result}}"
      - text: The post stays a draft.
