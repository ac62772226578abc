# From the project's root: docker build -f deploy/Dockerfile -t trommel:0.1.0 .
FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry --mount=type=cache,target=/src/target \
    cargo build --release --locked --bin trommel && strip -o /trommel target/release/trommel

FROM debian:bookworm-slim
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /trommel /usr/local/bin/
USER 65532:65532
ENTRYPOINT ["trommel"]
