# One image for the server and the workers: docker build -t fifteen .
FROM rust:1.94-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked --bin fifteen

FROM debian:bookworm-slim
COPY --from=build /source/target/release/fifteen /usr/local/bin/fifteen
# A worker checks an https:// server against these.
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates && rm -rf /var/lib/apt/lists/*
RUN install -d -o 65532 -g 65532 /cache /state
USER 65532:65532
ENV FIFTEEN_CACHE=/cache
WORKDIR /state
EXPOSE 1515
ENTRYPOINT ["fifteen"]
CMD ["--help"]
