package main

import (
	"context"
	"os"
	"strings"

	"github.com/parkalake/parka/sink/pulsar"
)

func openPulsar(ctx context.Context, spec sourceSpec) (brokerSource, error) {
	security, port := spec.security, "6650"
	if security.mechanism+security.user+security.passwordFile != "" {
		return nil, usageError("SASL is for Kafka; give Pulsar --token-file or --tls-cert")
	}
	security.tls = security.tls || strings.HasPrefix(spec.url, "pulsar+ssl://")
	secured, err := security.tlsConfig()
	if err != nil {
		return nil, err
	}
	if secured != nil {
		port = "6651"
	}
	brokers, path, err := splitBrokerURL(spec.url, port)
	if err != nil {
		return nil, err
	}
	options := pulsar.Options{
		Brokers: brokers, Subscription: spec.groupName(), Share: spec.group != "", Pattern: spec.pattern,
		Base64Keys: spec.base64Keys, TLS: secured, Memory: spec.fetchMemory(), Logger: spec.log,
	}
	if parts := strings.SplitN(path, "/", 3); len(parts) > 1 {
		options.Namespace, path = parts[0]+"/"+parts[1], strings.Join(parts[2:], "")
	}
	if options.Topics, err = spec.topicsOr(path, "pulsar://HOST:PORT/TENANT/NAMESPACE/TOPIC"); err != nil {
		return nil, err
	}
	if options.Token, err = secret(security.tokenFile, os.Getenv(tokenVariable)); err != nil {
		return nil, err
	}
	spec.warnOfConsumerOptions("Pulsar")
	return pulsar.Open(ctx, options)
}
