# After `make lint` has made the environment: pipx run pre-commit install
repos:
  - repo: local
    hooks:
      - {id: ruff-check, name: ruff check, entry: .venv/bin/ruff check --fix --force-exclude, language: system, types: [python]}
      - {id: ruff-format, name: ruff format, entry: .venv/bin/ruff format --force-exclude, language: system, types: [python]}
      - {id: mypy, name: mypy, entry: .venv/bin/mypy, language: system, types: [python], pass_filenames: false}
      - {id: imports, name: import layers, entry: .venv/bin/lint-imports, language: system, types: [python], pass_filenames: false}
      - {id: bundle, name: bundle_out is fresh, entry: .venv/bin/gen build --check, language: system, pass_filenames: false}
