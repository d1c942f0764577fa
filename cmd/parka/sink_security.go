package main

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/pflag"
)

// No flag takes a secret, since other users can read a command line.
const (
	passwordVariable = "PARKA_BROKER_PASSWORD"
	tokenVariable    = "PARKA_BROKER_TOKEN"
)

// securityFlags say how to reach either kind of broker.
type securityFlags struct {
	tls                     bool
	ca, certificate, key    string
	mechanism, user         string
	passwordFile, tokenFile string
}

func (f *securityFlags) register(flags *pflag.FlagSet) {
	flags.BoolVar(&f.tls, "tls", false, "connect to the broker with TLS")
	flags.StringVar(&f.ca, "tls-ca", "", "trust the PEM certificates in `FILE` for the broker; implies --tls")
	flags.StringVar(&f.certificate, "tls-cert", "", "show the broker the PEM certificate in `FILE`; implies --tls")
	flags.StringVar(&f.key, "tls-key", "", "the `FILE` with that certificate's key (default: the same file)")
	flags.StringVar(&f.mechanism, "sasl", "", "Kafka's SASL `MECHANISM`: plain, scram-sha-256, scram-sha-512 or oauthbearer")
	flags.StringVar(&f.user, "sasl-user", "", "the `USER` for plain and scram")
	flags.StringVar(&f.passwordFile, "password-file", "", "the `FILE` with that user's password (default: $"+passwordVariable+")")
	flags.StringVar(&f.tokenFile, "token-file", "", "the `FILE` with a token for Pulsar or oauthbearer (default: $"+tokenVariable+")")
}

// tlsConfig returns nil without TLS.
func (f *securityFlags) tlsConfig() (config *tls.Config, err error) {
	if f.key != "" && f.certificate == "" {
		return nil, usageError("--tls-key needs --tls-cert")
	}
	if !f.tls && f.ca == "" && f.certificate == "" {
		return nil, nil
	}
	config = &tls.Config{}
	if f.ca != "" {
		if config.RootCAs, err = readAuthorities("--tls-ca", f.ca); err != nil {
			return nil, err
		}
	}
	if f.certificate != "" {
		pair, err := tls.LoadX509KeyPair(f.certificate, cmp.Or(f.key, f.certificate))
		if err != nil {
			return nil, usageError("--tls-cert %s: %v", f.certificate, err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

func readAuthorities(flag, path string) (*x509.CertPool, error) {
	certificates, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(certificates) {
		return nil, usageError("%s %s: it holds no certificate in PEM", flag, path)
	}
	return pool, nil
}

// secret returns nil if there is none. A file is read at each connection, so that its secret can be replaced.
func secret(path, otherwise string) (func() (string, error), error) {
	if path == "" && otherwise == "" {
		return nil, nil
	}
	read := func() (string, error) {
		if path == "" {
			return otherwise, nil
		}
		content, err := os.ReadFile(path)
		text := strings.TrimRight(string(content), "\r\n")
		if err == nil && text == "" {
			err = fmt.Errorf("%s is empty", path)
		}
		return text, err
	}
	_, err := read()
	return read, err
}
