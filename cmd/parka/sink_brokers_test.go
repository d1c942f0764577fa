package main

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/plain"
)

// securedKafka has one record in topic "t", and wants TLS with a client's certificate, and SASL.
// The files ca.pem and client.pem are in the working folder.
func securedKafka(t *testing.T) *kfake.Cluster {
	t.Chdir(t.TempDir())
	server := httptest.NewTLSServer(nil) // for its certificate, which is good for loopback
	server.Close()
	pair := server.TLS.Certificates[0]
	key, err := x509.MarshalPKCS8PrivateKey(pair.PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	certificate := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: pair.Certificate[0]}))
	writeText(t, "ca.pem", certificate)
	writeText(t, "client.pem", certificate+string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	cluster := kfake.MustCluster(
		kfake.NumBrokers(1), kfake.SeedTopics(1, "t"), kfake.TLS(&tls.Config{Certificates: []tls.Certificate{pair}, ClientAuth: tls.RequireAnyClientCert}),
		kfake.EnableSASL(), kfake.Superuser("PLAIN", "ann", "plain secret"),
		kfake.Superuser("SCRAM-SHA-256", "bob", "short"), kfake.Superuser("SCRAM-SHA-512", "cy", `a"b`),
	)
	t.Cleanup(cluster.Close)
	secured, err := (&securityFlags{ca: "ca.pem", certificate: "client.pem"}).tlsConfig()
	if err != nil {
		t.Fatal(err)
	}
	producer, err := kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.DialTLSConfig(secured), kgo.SASL(plain.Auth{User: "ann", Pass: "plain secret"}.AsMechanism()))
	if err != nil {
		t.Fatal(err)
	}
	defer producer.Close()
	if err := producer.ProduceSync(t.Context(), &kgo.Record{Topic: "t", Key: []byte("k"), Value: []byte(`{"v":1}`)}).FirstErr(); err != nil {
		t.Fatal(err)
	}
	return cluster
}

func writeText(t *testing.T, path, text string) {
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

// sinkOutput runs a sink into a new table, and returns all that it says.
func sinkOutput(t *testing.T, flags string) string {
	var stdout, stderr bytes.Buffer
	args := append([]string{"sink", filepath.Join(t.TempDir(), "table"), "--until-idle=10ms", "--json"}, strings.Fields(flags)...)
	err := (&app{stdout: &stdout, stderr: &stderr}).run(context.WithoutCancel(t.Context()), args)
	return fmt.Sprint(&stdout, &stderr, err)
}

func TestSinkReachesASecuredKafka(t *testing.T) {
	address := securedKafka(t).ListenAddrs()[0]
	t.Setenv(passwordVariable, "plain secret")
	writeText(t, "password", "short\n")
	from := "--from kafka://" + address + "/t --tls-cert client.pem "
	for flags, want := range map[string]string{
		from + "--tls-ca ca.pem --sasl plain --sasl-user ann":                                  `"inserted":1`,
		from + "--tls-ca ca.pem --sasl SCRAM-SHA-256 --sasl-user bob --password-file password": `"inserted":1`,
		from + "--tls-ca ca.pem --sasl plain --sasl-user ann --password-file password":         "connecting to Kafka at " + address,
		from + "--sasl plain --sasl-user ann":                                                  "certificate signed by unknown authority",
		from + "--sasl plain":                                                                  "needs --sasl-user",
		from + "--sasl gssapi":                                                                 "gssapi is not supported",
		"--from kafka://" + address:                                                            "names no topic",
		"--from kafka://ann:secret@" + address + "/t":                                          "--from takes no user, password or query",
	} {
		if got := sinkOutput(t, flags); !strings.Contains(got, want) || strings.Contains(got, "secret") {
			t.Errorf("%s:\n%s", flags, got)
		}
	}
}

func TestSinkSendsKafkaItsToken(t *testing.T) {
	cluster := kfake.MustCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "t"))
	defer cluster.Close()
	// The fake has no OAUTHBEARER of its own.
	cluster.Control(func(request kmsg.Request) (kmsg.Response, error, bool) {
		switch asked := request.(type) {
		case *kmsg.SASLHandshakeRequest:
		case *kmsg.SASLAuthenticateRequest:
			if string(asked.SASLAuthBytes) != "n,,\x01auth=Bearer right\x01\x01" {
				cluster.KeepControl()
				return &kmsg.SASLAuthenticateResponse{Version: asked.Version, ErrorCode: 58}, nil, true
			}
		default:
			return nil, nil, false
		}
		cluster.KeepControl()
		return request.ResponseKind(), nil, true
	})
	for token, want := range map[string]string{"right": "reading t", "wrong": "SASL_AUTHENTICATION_FAILED"} {
		t.Setenv(tokenVariable, token)
		if got := sinkOutput(t, "--sasl oauthbearer --from kafka://"+cluster.ListenAddrs()[0]+"/t"); !strings.Contains(got, want) {
			t.Errorf("the %s token: %s", token, got)
		}
	}
}

func TestSinkTakesItsConsumerFromAConnectFile(t *testing.T) {
	cluster := securedKafka(t)
	t.Setenv(passwordVariable, "")
	writeText(t, "connector.properties", "name=lake\ntopics=t\nerrors.tolerance=all\nerrors.deadletterqueue.topic.name=bad"+strings.ReplaceAll(`
		bootstrap.servers=`+cluster.ListenAddrs()[0]+`
		security.protocol=SASL_SSL
		ssl.truststore.type=PEM
		ssl.truststore.location=ca.pem
		ssl.keystore.type=PEM
		ssl.keystore.location=client.pem
		sasl.mechanism=SCRAM-SHA-512
		sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required username="cy" password="a\\"b";
		isolation.level=read_committed
		session.timeout.ms=30000
		auto.offset.reset=latest
		max.poll.records=5`, "\t\t", "consumer.override."))
	got := sinkOutput(t, "--connect-config connector.properties")
	if !strings.Contains(got, `"inserted":1`) || !strings.Contains(got, "not honoured: auto.offset.reset, max.poll.records\n") {
		t.Error(got)
	}
	if cluster.GroupInfo("connect-lake") == nil || cluster.TopicInfo("bad") == nil {
		t.Error("the connector's group or its dead letter is missing")
	}
}

func TestAnIdleSinkSaysWhichTopicsItDidNotFind(t *testing.T) {
	cluster := kfake.MustCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "t"))
	defer cluster.Close()
	for from, want := range map[string]string{
		"/typo":                "there is nothing to read: the broker has no topic typo;",
		" --topics-regex typo": "there is nothing to read: no topic matches",
		"/t,typo":              "warning: the sink ends without reading typo, since the broker has no such topic; check the name\n <nil>",
		"/t":                   "note: reading t\n <nil>",
	} {
		if got := sinkOutput(t, "--from kafka://"+cluster.ListenAddrs()[0]+from); !strings.Contains(got, want) {
			t.Errorf("%s:\n%s", from, got)
		}
	}
}

func TestBrokerURLsTakeADefaultPort(t *testing.T) {
	brokers, path, err := splitBrokerURL("kafka://a,b:1,[::1]/x,y/", "9")
	if err != nil || path != "x,y" || !slices.Equal(brokers, []string{"a:9", "b:1", "[::1]:9"}) {
		t.Error(brokers, path, err)
	}
}
