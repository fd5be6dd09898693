# The image of `./dev package image`, for a machine that has Docker and is not Debian 12.
# Build from the repository root: docker build -f deploy/Dockerfile -t rollcall:0.2.0 .
FROM debian:12 AS build
WORKDIR /src
COPY . .
RUN ./dev package image

FROM scratch
COPY --from=build /src/build/image /
ENV PATH=/opt/rollcall/bin:/bin
USER 65532:65532
ENTRYPOINT ["rollcall"]
