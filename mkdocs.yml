site_name: kpcorpus
site_dir: build/manual
strict: true
use_directory_urls: false  # so that the pages open from a folder, with no server
theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections]
plugins: [search]
markdown_extensions:
  - pymdownx.superfences
  - toc: {permalink: true}
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
nav:
  - index.md
  - Tutorials:
      - tutorials/repository.md
      - tutorials/export.md
      - tutorials/news.md
      - tutorials/keywords.md
      - tutorials/paper.md
  - A corpus:
      - settings.md
      - dataset.md
      - cleaning.md
      - curating.md
      - report.md
      - paper.md
  - Sources:
      - oai-pmh.md
      - exports.md
      - news.md
      - sources.md
      - papyrus.md
  - Running it:
      - scheduling.md
      - failures.md
      - storage.md
      - cluster.md
      - performance.md
  - Sharing:
      - publishing.md
      - releases.md
      - export.md
  - Models:
      - evaluation.md
      - baselines.md
      - training.md
      - suggestions.md
  - Reference:
      - reference/commands.md
      - reference/settings.md
      - reference/python.md
  - The code:
      - architecture.md
      - extending.md
      - dependencies.md
