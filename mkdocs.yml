site_name: simplerace
theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections, search.highlight]
  palette:
    - { media: "(prefers-color-scheme: light)", scheme: default, primary: black }
    - { media: "(prefers-color-scheme: dark)", scheme: slate, primary: black }

extra_css: [site.css]
hooks: [docs/mkdocs_hooks.py]
exclude_docs: |
  *.py
  __pycache__/

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  # The same anchors as on a git host.
  - toc: { permalink: true, slugify: !!python/object/apply:pymdownx.slugs.slugify { kwds: { case: lower } } }

strict: true
validation:
  omitted_files: info
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Home: index.md
  - Guides:
      - Student: guides/student.md
      - The editor: editor.md
      - Tutorial: tutorial.md
      - Debugging: debugging.md
      - Teacher: guides/teacher.md
      - Assistant: guides/assistant.md
      - Organiser: guides/organiser.md
      - Researcher: guides/researcher.md
      - Game author: games.md
  - Reference:
      - Bots:
          - Python bots: bots.md
          - Other languages: languages.md
          - Learning: learning.md
          - Protocol: protocol.md
      - Games:
          - The car race: rules.md
          - The field of 2007: field.md
          - Hockey: hockey.md
          - Circuit: circuit.md
          - Rover: rover.md
      - Leagues:
          - league.md
          - lti.md
          - teaching.md
          - staff.md
          - gradebooks.md
          - copies.md
          - ladder.md
          - web.md
          - api.md
          - sandbox.md
          - hosting.md
          - department.md
      - commands.md
      - performance.md
      - stability.md
      - source/CHANGELOG.md
      - upgrading.md
      - architecture.md
