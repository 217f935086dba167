site_name: stsemi
site_dir: build/site
use_directory_urls: false  # so that the pages open without a server
strict: true
hooks: [scripts/site_files.py]

# Paths start at the top of the repository: see the hook.
nav:
  - Home: README.md
  - Tutorials:
      - Compare a method of your own: docs/tutorial.md
      - Label a table: docs/labeling.md
  - How to:
      - Run an experiment: docs/experiments.md
      - Draw labels, tune and trace: docs/tuning.md
      - Test realistic scenarios: docs/scenarios.md
      - Run it from Python: docs/python.md
      - Use your own data: docs/own-data.md
      - Add your own method: docs/own-method.md
      - Test which method is better: docs/comparing.md
      - Make tables and figures: docs/publishing.md
      - Run on a cluster: docs/cluster.md
      - Use the estimators: docs/estimators.md
      - Choose a method: docs/choosing.md
  - Reference:
      - Configs and results: docs/config.md
      - Protocol: docs/protocol.md
      - Data sets and files: docs/data.md
      - The papers' methods: docs/methods.md
      - Extensions of ST-DP, and distillation: docs/extensions.md
      - Baselines: docs/baselines.md
      - auto: docs/auto.md
      - The labeled output: docs/labeled-output.md
      - Accuracy estimates: docs/trust.md
      - Statistics: docs/statistics.md
      - Tables, figures and the report: docs/reports.md
      - Python API: docs/api.md
  - The project:
      - Reproduction: docs/reproduction.md
      - Agreement with other code: docs/agreement.md
      - Performance: docs/performance.md
      - Architecture: docs/architecture.md
      - Contributing: CONTRIBUTING.md

not_in_nav: |
  /*
  !/docs/
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false  # it would come from the network
  features: [navigation.sections, navigation.footer, content.code.copy]

markdown_extensions:
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_section_style: list
            extensions: [griffe_sphinx]  # reads the #: comments on attributes
            heading_level: 3
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false
