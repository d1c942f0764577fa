package main

import (
	"cmp"
	"crypto/tls"
	"encoding/base64"
	"net/http"
	"net/url"
	"os"
)

// The registry's secrets come from the environment, where other users cannot read them.
const (
	registryUserVariable  = "PARKA_REGISTRY_USER_INFO"
	registryTokenVariable = "PARKA_REGISTRY_TOKEN"
)

func registryClient(address, caFile string, connect *connectConfig) (*http.Client, error) {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	if caFile != "" {
		authorities, err := readAuthorities("--schema-registry-ca", caFile)
		if err != nil {
			return nil, err
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: authorities}
	}
	signer := registrySigner{next: transport}
	if token := cmp.Or(os.Getenv(registryTokenVariable), connect.registryToken); token != "" {
		signer.authorization = "Bearer " + token
	} else if user := cmp.Or(os.Getenv(registryUserVariable), connect.registryUser); user != "" {
		signer.authorization = "Basic " + base64.StdEncoding.EncodeToString([]byte(user))
	}
	if parsed, err := url.Parse(address); err == nil { // the sink reports one that does not parse
		signer.origin = parsed.Scheme + "://" + parsed.Host
	}
	return &http.Client{Transport: signer}, nil
}

// registrySigner gives the secret to the registry, and to no place that it redirects to.
type registrySigner struct {
	next                  http.RoundTripper
	origin, authorization string
}

func (s registrySigner) RoundTrip(request *http.Request) (*http.Response, error) {
	if s.authorization != "" && request.URL.Scheme+"://"+request.URL.Host == s.origin {
		request = request.Clone(request.Context())
		request.Header.Set("Authorization", s.authorization)
	}
	return s.next.RoundTrip(request)
}
