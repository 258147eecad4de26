# A GitHub Actions job for your own repository. It gates changes to vllm.yaml; copy the two scripts to ci/.
name: energy
on: pull_request
permissions:
  contents: read

jobs:
  gate:
    # A host with a GPU, vLLM and tokwatt. Code from a fork must not run on it.
    runs-on: self-hosted
    if: github.event.pull_request.head.repo.full_name == github.repository
    concurrency: gpu-host
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2
      - run: git show HEAD^:vllm.yaml >base.yaml
      - run: ci/gate.sh 'ci/serve-and-measure.sh base.yaml' 'ci/serve-and-measure.sh vllm.yaml'
      - if: always()
        run: cat gate.md >>"$GITHUB_STEP_SUMMARY"
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: energy
          path: |
            gate.xml
            runs
