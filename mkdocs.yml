site_name: stsemi
site_dir: build/site
strict: true
hooks: [scripts/site_files.py, scripts/site_commands.py]
watch: [README.md, CONTRIBUTING.md, CHANGELOG.md, examples]

# Paths start at the top of the repository: see scripts/site_files.py.
nav:
  - Start:
      - Overview: README.md
      - Installation: docs/install.md
      - How self-training works: docs/how-it-works.md
      - Gallery: docs/gallery.md
      - Glossary: docs/glossary.md
  - Tutorials:
      - Use the estimators: docs/tutorials/estimators.md
      - Compare a method of your own: docs/tutorials/compare.md
      - Label a table: docs/tutorials/label.md
  - Guides:
      - Run experiments: docs/guides/experiments.md
      - Write your own method: docs/guides/own-methods.md
      - Use your own data: docs/guides/own-data.md
      - Test which method is better: docs/guides/statistics.md
      - Make tables and figures: docs/guides/reports.md
      - Label real tables: docs/guides/labeling.md
  - Methods:
      - All methods: docs/methods/index.md
      - Definitions: docs/methods/definitions.md
  - Evidence:
      - Reproduction: docs/evidence/reproduction.md
      - The league: docs/evidence/league.md
      - Agreement with other code: docs/evidence/agreement.md
      - Accuracy estimates: docs/evidence/accuracy-estimates.md
      - Speed: docs/evidence/speed.md
  - Reference:
      - Configs: docs/reference/config.md
      - Results: docs/reference/results.md
      - File rules: docs/reference/files.md
      - Command line: docs/reference/cli.md
      - Python API: docs/reference/api.md
  - Project:
      - Contributing: CONTRIBUTING.md
      - Changelog: CHANGELOG.md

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
  features: [navigation.sections, navigation.footer, toc.follow, content.code.copy]
extra_css: [docs/assets/site.css]
extra:
  # Without a script of this name, the offline plugin would load one from the network.
  polyfills: [docs/assets/iframe-worker.js]

markdown_extensions:
  - def_list
  - md_in_html
  - pymdownx.snippets:
      base_path: !relative $config_dir
      check_paths: true
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}  # as on GitHub

plugins:
  - offline  # the pages and the search work without a server
  - search:
      separator: '[\s\-,:=()\[\]"/]+|\.(?!\d)'  # so that STDP finds stsemi.STDP(...)
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_section_style: list
            extensions: [griffe_sphinx]  # reads the #: comments on attributes
            heading_level: 3
            line_length: 88
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false
            show_symbol_type_heading: true
