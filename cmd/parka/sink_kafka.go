package main

import (
	"cmp"
	"context"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/parkalake/parka/sink/kafka"
)

func openKafka(ctx context.Context, spec sourceSpec) (brokerSource, error) {
	brokers, path, err := splitBrokerURL(spec.url, "9092")
	if err != nil {
		return nil, err
	}
	if spec.base64Keys {
		return nil, usageError("--base64-keys is for Pulsar")
	}
	options := kafka.Options{
		Brokers: brokers, Group: spec.groupName(), Share: spec.group != "", Pattern: spec.pattern, Memory: spec.fetchMemory(), Logger: spec.log,
	}
	if options.Topics, err = spec.topicsOr(path, "kafka://HOST:PORT/TOPIC"); err != nil {
		return nil, err
	}
	consumer := &connectConfig{options: maps.Clone(spec.consumer)}
	password := consumer.applySecurity(&spec.security)
	if options.Client = consumer.clientOptions(); consumer.err != nil {
		return nil, consumer.err
	}
	if len(consumer.options) > 0 {
		spec.log.Warn("these consumer options are not honoured: " + strings.Join(slices.Sorted(maps.Keys(consumer.options)), ", "))
	}
	if options.TLS, err = spec.security.tlsConfig(); err != nil {
		return nil, err
	}
	if options.SASL, err = spec.security.sasl(cmp.Or(os.Getenv(passwordVariable), password)); err != nil {
		return nil, err
	}
	return kafka.Open(ctx, options)
}

// applySecurity fills in what the flags leave open, from a consumer's options.
func (c *connectConfig) applySecurity(f *securityFlags) (password string) {
	protocol := c.choice("security.protocol", "plaintext", "ssl", "sasl_plaintext", "sasl_ssl")
	if f.tls = f.tls || strings.HasSuffix(protocol, "ssl"); strings.HasSuffix(protocol, "ssl") {
		f.ca, f.certificate = c.pemStore("truststore", "--tls-ca", f.ca), c.pemStore("keystore", "--tls-cert", f.certificate)
	}
	if !strings.HasPrefix(protocol, "sasl") {
		return ""
	}
	f.mechanism = cmp.Or(f.mechanism, c.text("sasl.mechanism"), "gssapi") // Kafka's default
	jaasOption := regexp.MustCompile(`\b(username|password)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|([^\s;]+))`)
	for _, option := range jaasOption.FindAllStringSubmatch(c.text("sasl.jaas.config"), -1) {
		value := strings.NewReplacer(`\"`, `"`, `\\`, `\`).Replace(option[2]) + option[3] + option[4]
		if option[1] == "password" {
			password = value
		} else {
			f.user = cmp.Or(f.user, value)
		}
	}
	return password
}

func (c *connectConfig) pemStore(store, flag, given string) string {
	kind, path := c.text("ssl."+store+".type"), c.text("ssl."+store+".location")
	if given == "" && path != "" && !strings.EqualFold(kind, "pem") {
		c.refuse("ssl.%s.location %s is a Java key store; export it as PEM, and give %s or ssl.%[1]s.type=PEM", store, path, flag)
	}
	return cmp.Or(given, path)
}

func (c *connectConfig) clientOptions() (options []kgo.Opt) {
	if id := c.text("client.id"); id != "" {
		options = append(options, kgo.ClientID(id))
	}
	if rack := c.text("client.rack"); rack != "" {
		options = append(options, kgo.Rack(rack))
	}
	for key, option := range map[string]func(time.Duration) kgo.GroupOpt{
		"session.timeout.ms": kgo.SessionTimeout, "heartbeat.interval.ms": kgo.HeartbeatInterval, "max.poll.interval.ms": kgo.RebalanceTimeout,
	} {
		if ms := c.number(key); ms > 0 {
			options = append(options, option(time.Duration(ms)*time.Millisecond))
		}
	}
	// The sink does these anyway.
	for key, always := range map[string]string{"isolation.level": "read_committed", "auto.offset.reset": "earliest", "enable.auto.commit": "false"} {
		if strings.EqualFold(c.options[key], always) {
			delete(c.options, key)
		}
	}
	c.text("bootstrap.servers") // it has become --from, or has given way to that
	return options
}

// sasl returns nil without SASL.
func (f *securityFlags) sasl(givenPassword string) (sasl.Mechanism, error) {
	mechanism := strings.ToLower(f.mechanism)
	switch {
	case mechanism == "" && f.user+f.passwordFile+f.tokenFile != "":
		return nil, usageError("--sasl-user, --password-file and --token-file need --sasl MECHANISM")
	case mechanism == "":
		return nil, nil
	case mechanism == "oauthbearer":
		return f.bearer()
	case !slices.Contains([]string{"plain", "scram-sha-256", "scram-sha-512"}, mechanism):
		return nil, usageError("SASL mechanism %s is not supported; use plain, scram-sha-256, scram-sha-512 or oauthbearer", f.mechanism)
	}
	password, err := secret(f.passwordFile, givenPassword)
	if err != nil {
		return nil, err
	}
	if password == nil || f.user == "" {
		return nil, usageError("--sasl %s needs --sasl-user, and a password in --password-file or $%s", mechanism, passwordVariable)
	}
	if mechanism == "plain" {
		return plain.Plain(func(context.Context) (plain.Auth, error) {
			text, err := password()
			return plain.Auth{User: f.user, Pass: text}, err
		}), nil
	}
	hash := scram.Sha256
	if mechanism == "scram-sha-512" {
		hash = scram.Sha512
	}
	return hash(func(context.Context) (scram.Auth, error) {
		text, err := password()
		return scram.Auth{User: f.user, Pass: text}, err
	}), nil
}

func (f *securityFlags) bearer() (sasl.Mechanism, error) {
	token, err := secret(f.tokenFile, os.Getenv(tokenVariable))
	if err != nil {
		return nil, err
	}
	if token == nil {
		return nil, usageError("--sasl oauthbearer needs a token in --token-file or $%s", tokenVariable)
	}
	return oauth.Oauth(func(context.Context) (oauth.Auth, error) {
		text, err := token()
		return oauth.Auth{Token: text}, err
	}), nil
}
