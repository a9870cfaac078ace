# GO_IMAGE needs Go, a shell and CA certificates. RUNTIME_IMAGE needs nothing.
ARG GO_IMAGE=golang:1.26.8
ARG RUNTIME_IMAGE=scratch

FROM ${GO_IMAGE} AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION
RUN CGO_ENABLED=0 go build -trimpath -ldflags "-s -w -X main.version=${VERSION}" -o /out/loopwatch ./cmd/loopwatch \
 && mkdir -p /out/writable/data /out/writable/tmp

FROM ${RUNTIME_IMAGE}
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/loopwatch /usr/local/bin/
COPY --from=build --chown=65532:65532 /out/writable/ /
USER 65532:65532
ENV LOOPWATCH_DATA_DIR=/data \
    LOOPWATCH_HTTP_ADDR=0.0.0.0:9880 \
    LOOPWATCH_FORWARD_ADDR=0.0.0.0:24224
VOLUME /data
EXPOSE 9880 24224
HEALTHCHECK --interval=5s --timeout=5s --start-period=30s CMD ["/usr/local/bin/loopwatch", "healthcheck"]
ENTRYPOINT ["/usr/local/bin/loopwatch"]
CMD ["serve"]
