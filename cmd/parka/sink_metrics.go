package main

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/parkalake/parka/sink"
)

// serveMetrics serves nothing if there is no address. Watch takes each commit into account.
func serveMetrics(ctx context.Context, address string, log *slog.Logger) (watch func(sink.Commit), stop func(), err error) {
	if address == "" {
		return func(sink.Commit) {}, func() {}, nil
	}
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, nil, usageError("--metrics-addr %s: write HOST:PORT, or :PORT for loopback", address)
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port))
	if err != nil {
		return nil, nil, fmt.Errorf("--metrics-addr: %w", err)
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	health := func(w http.ResponseWriter, _ *http.Request) {
		if ctx.Err() != nil {
			http.Error(w, "stopping", http.StatusServiceUnavailable)
		} else {
			fmt.Fprintln(w, "ok")
		}
	}
	routes.HandleFunc("GET /healthz", health)
	routes.HandleFunc("GET /health", health)
	server := &http.Server{Handler: routes, ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = server.Serve(listener) }() // it ends only when it is closed
	log.Info("serving http://" + listener.Addr().String() + "/metrics")
	return newSinkMetrics(registry), func() { _ = server.Close() }, nil
}

func newSinkMetrics(registry *prometheus.Registry) func(sink.Commit) {
	const prefix = "parka_sink_"
	with := promauto.With(registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return with.NewCounterVec(prometheus.CounterOpts{Name: prefix + name, Help: help}, append([]string{"table"}, labels...))
	}
	gauge := func(name, help string, labels ...string) *prometheus.GaugeVec {
		return with.NewGaugeVec(prometheus.GaugeOpts{Name: prefix + name, Help: help}, append([]string{"table"}, labels...))
	}
	records := counter("records_total", "Records that commits have moved past.")
	rejected := counter("rejected_total", "Records sent to the dead letter.")
	keys := counter("keys_total", "Keys written.", "change")
	offset := gauge("offset", "The offset of the last record committed.", "topic", "partition")
	committed := gauge("last_commit_timestamp_seconds", "When the last commit ended.")
	newest := gauge("newest_record_timestamp_seconds", "When the newest record of the last commit was produced.")
	took := with.NewHistogramVec(prometheus.HistogramOpts{
		Name: prefix + "commit_seconds", Help: "How long commits took.", Buckets: prometheus.ExponentialBuckets(0.025, 2, 13),
	}, []string{"table"})
	return func(c sink.Commit) {
		records.WithLabelValues(c.Location).Add(float64(c.Records))
		rejected.WithLabelValues(c.Location).Add(float64(c.Rejected))
		if c.Instant == "" {
			return
		}
		for change, count := range map[string]int64{"inserted": c.Inserted, "updated": c.Updated, "deleted": c.Deleted} {
			keys.WithLabelValues(c.Location, change).Add(float64(count))
		}
		for topic, positions := range c.Positions {
			for partition, position := range positions {
				offset.WithLabelValues(c.Location, topic, strconv.Itoa(int(partition))).Set(float64(position.Offset))
			}
		}
		committed.WithLabelValues(c.Location).SetToCurrentTime()
		took.WithLabelValues(c.Location).Observe(c.Took.Seconds())
		if !c.Newest.IsZero() {
			newest.WithLabelValues(c.Location).Set(float64(c.Newest.UnixMilli()) / 1000)
		}
	}
}
