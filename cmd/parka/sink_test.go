package main

import (
	"bytes"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/parkalake/parka/sink"
	"github.com/parkalake/parka/table"
)

func fetchText(t *testing.T, client *http.Client, url string) string {
	response, err := client.Get(url)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		t.Fatal(response.Status, err)
	}
	return string(body)
}

func TestSinkMetricsAreOnLoopback(t *testing.T) {
	var log bytes.Buffer
	watch, stop, err := serveMetrics(t.Context(), ":0", slog.New(messageHandler{to: &log}))
	if err != nil {
		t.Fatal(err)
	}
	defer stop()
	url := regexp.MustCompile(`http://127\.0\.0\.1:\d+`).FindString(log.String())
	if url == "" {
		t.Fatalf("not on loopback: %s", &log)
	}
	watch(sink.Commit{Commit: table.Commit{Instant: "1"}, Location: "t", Records: 3, Positions: map[string]sink.Positions{"a": {2: {Offset: 7}}}})
	got := fetchText(t, http.DefaultClient, url+"/healthz") + fetchText(t, http.DefaultClient, url+"/metrics")
	for _, want := range []string{"ok\n", `parka_sink_records_total{table="t"} 3`, `parka_sink_offset{partition="2",table="t",topic="a"} 7`} {
		if !strings.Contains(got, want) {
			t.Errorf("no %s in %s", want, got)
		}
	}
}

func TestSinkGivesItsSecretOnlyToTheRegistry(t *testing.T) {
	echo := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.Header.Get("Authorization")) })
	registry, other := httptest.NewServer(echo), httptest.NewServer(echo)
	defer registry.Close()
	defer other.Close()
	t.Setenv(registryTokenVariable, "token")
	client, err := registryClient(registry.URL, "", &connectConfig{})
	if err != nil {
		t.Fatal(err)
	}
	if own, others := fetchText(t, client, registry.URL), fetchText(t, client, other.URL); own != "Bearer token" || others != "" {
		t.Errorf("the registry got %q, and another server %q", own, others)
	}
}
