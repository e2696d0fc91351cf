site_name: sc2agents
strict: true
site_dir: build/site
hooks: [docs/hooks.py]
exclude_docs: |
  hooks.py
  __pycache__/

theme:
  name: readthedocs
  highlightjs: false  # Pygments does that at build time, so the site loads nothing from elsewhere.
extra_css: [style.css]

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.superfences
  - pymdownx.highlight: { noclasses: true }
  - toc: { permalink: true, toc_depth: 3 }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            separate_signature: true
            merge_init_into_class: true
            members_order: source
            filters: ["!^_"]

# docs/hooks.py makes index.md and changelog.md, and fills in flags.md and api.md.
nav:
  - Home: index.md
  - tutorial.md
  - Guides:
      - training.md
      - evaluating.md
      - watching.md
      - reporting.md
      - orders.md
      - teams.md
      - extending.md
      - scenarios.md
      - python.md
      - real-game.md
      - scaling.md
  - Other libraries:
      - pytorch.md
      - gymnasium.md
      - smac.md
      - smacv2.md
      - clients.md
      - exporting.md
  - Reference:
      - flags.md
      - api.md
      - algorithms.md
      - metrics.md
      - protocol.md
      - glossary.md
  - Background:
      - results.md
      - simulator.md
      - fidelity.md
      - architecture.md
      - changelog.md
