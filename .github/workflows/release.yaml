name: Release

on:
  push:
    tags: ["v[0-9]*"]

permissions:
  contents: write
  packages: write

env:
  # The repository variable that names the forge's own container registry.
  REGISTRY: ${{ vars.IMAGE_REGISTRY }}

jobs:
  release:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false

      - name: Check
        run: |
          : "${REGISTRY:?set the repository variable IMAGE_REGISTRY}"
          .ci/run

      - name: Build the image
        run: |
          image="${REGISTRY}/${GITHUB_REPOSITORY,,}:${GITHUB_REF_NAME}"
          echo "IMAGE=${image}" >> "$GITHUB_ENV"
          docker build --file Containerfile --tag "$image" .
          test "$(docker run --rm --read-only "$image" --version)" = "tiphys ${GITHUB_REF_NAME#v}"

      - name: Publish the image, the binary and the manifests
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          docker login "$REGISTRY" --username "$GITHUB_ACTOR" --password-stdin <<< "$GH_TOKEN"
          docker push "$IMAGE"
          mkdir release
          docker cp "$(docker create "$IMAGE"):/usr/local/bin/tiphys" release/tiphys-linux-amd64
          cp deploy/manifests/namespace.yaml release/
          sed "s|tiphys.invalid/tiphys|${IMAGE}|" deploy/manifests/install.yaml > release/install.yaml
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes release/*
