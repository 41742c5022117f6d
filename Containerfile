# docker build --file Containerfile --tag tiphys .

FROM rust:1.95-alpine AS build
RUN apk add --no-cache build-base
WORKDIR /source
COPY . .
# The musl target links statically, so the binary also runs in a plugin sidecar of any image.
RUN cargo build --release --locked --bin tiphys

FROM alpine:3.22
COPY --from=build /source/target/release/tiphys /usr/local/bin/tiphys
RUN for name in argocd-cmp-server tk jb; do ln -s tiphys "/usr/local/bin/$name"; done
USER 999:999
ENV HOME=/tmp
ENTRYPOINT ["tiphys"]
CMD ["--help"]
