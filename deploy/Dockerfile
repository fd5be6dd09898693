# Build from the repository root: docker build -f deploy/Dockerfile -t rollcall:0.1.0 .
FROM debian:12 AS build
WORKDIR /src
COPY . .
RUN ./dev package tarball
RUN mkdir -p build/image && tar -xzf build/packages/rollcall-*.tar.gz -C build/image --strip-components 1

FROM debian:12-slim
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /src/build/image /opt/rollcall
ENV PATH=/opt/rollcall/bin:$PATH
USER 65532:65532
ENTRYPOINT ["rollcall"]
