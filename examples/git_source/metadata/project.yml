# Git source: jobs read their notebooks from a repository in which this bundle is a subfolder. Prod runs a tag.
project: git_shop
commit_runtime: false  # `gen build` writes lib/genrun, and Git ignores it
git:
  url: https://github.com/example/warehouse
  provider: gitHub
  branch: main
  folder: examples/git_source/bundle_out
targets:
  prod:
    git: {tag: v1.4.0}
workflows:
  weekly:
    trigger:
      periodic: {interval: 1, unit: weeks}
