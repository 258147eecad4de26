# Pushing a tag such as v0.2.0 tests that commit, builds its packages, and attaches them to a draft release.
name: release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read

jobs:
  package:
    runs-on: ubuntu-24.04
    container: debian:12
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends ca-certificates git
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: git config --global --add safe.directory "$PWD"
      - name: The tag is the program's version
        run: grep -F "project(tokwatt VERSION ${GITHUB_REF_NAME#v} " CMakeLists.txt
      - run: .ci/run
      - run: ./dev package
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: dist

  release:
    needs: package
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: dist
          path: dist
      - run: gh release create "$GITHUB_REF_NAME" dist/* --repo "$GITHUB_REPOSITORY" --draft --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
