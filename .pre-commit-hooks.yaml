- id: cargo-lineage
  name: cargo lineage
  description: Find loops that deepen a lazy value, in the whole project, as CI does
  entry: cargo-lineage --force-exclude
  language: rust
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: 3.2.0
  # Deleting a file can change a verdict, and pre-commit does not list deleted files.
  always_run: true
  pass_filenames: false

- id: cargo-lineage-changed
  name: cargo lineage (changed files)
  description: Find loops that deepen a lazy value, and report those that involve a changed file
  entry: cargo-lineage --force-exclude
  language: rust
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: 3.2.0
  files: &checked_files |
    (?x)(
      \.(rs|py|ipynb|scala|sc)
      | \.toml  # manifests, settings and engine models
      | \.(xml|conf|properties|sh|bash|ksh|zsh|hql|sql|q|hive|json|ya?ml|env|[Dd]ockerfile)
        (\.(j2|jinja|template|tmpl|tpl|erb))?
      | (^|/)(config|\.env\.[^/]*|(Docker|Container)file[^/]*)
    )$
  require_serial: true

# The same two hooks for Python projects, which pip installs.
- id: lineage
  name: lineage
  description: Find loops that deepen a lazy value, in the whole project, as CI does
  entry: cargo-lineage --force-exclude
  language: python
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: 3.2.0
  always_run: true
  pass_filenames: false

- id: lineage-changed
  name: lineage (changed files)
  description: Find loops that deepen a lazy value, and report those that involve a changed file
  entry: cargo-lineage --force-exclude
  language: python
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: 3.2.0
  files: *checked_files
  require_serial: true
