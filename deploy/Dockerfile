# From the root of the checkout: docker build -f deploy/Dockerfile -t parka .
FROM --platform=$BUILDPLATFORM golang:1.26.8 AS build
ARG TARGETOS TARGETARCH
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -ldflags=-s -o /parka ./cmd/parka

# This base has the root certificates, the time zones and /tmp, and no shell.
FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /parka /parka
USER 65532:65532
ENTRYPOINT ["/parka"]
