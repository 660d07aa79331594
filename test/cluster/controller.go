package cluster

import (
	"bytes"
	"context"
	"log/slog"
	"sync"
	"testing"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/loadline-io/loadline/controllers"
	"github.com/loadline-io/loadline/providers"
)

var silenceLibraries = sync.OnceFunc(func() { log.SetLogger(logr.Discard()) })

// RunController runs the controller until the returned function is called, or the test ends.
// Its log is shown if the test fails.
func (c *Cluster) RunController(t testing.TB, driver providers.Driver, options controllers.Options) (stop func()) {
	t.Helper()
	c.AddNamespace(t, options.Namespace)
	logs := &lockedBuffer{}
	options.Logger = logr.FromSlogHandler(slog.NewTextHandler(logs, nil))
	if options.MetricsAddress == "" {
		options.MetricsAddress, options.HealthAddress = "0", "0"
	}
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error)
	go func() { done <- controllers.Run(ctx, c.Config, driver, options) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil {
			t.Errorf("the controller failed: %v", err)
		}
	})
	t.Cleanup(func() {
		if stop(); t.Failed() {
			t.Log(logs.String())
		}
	})
	return stop
}

type lockedBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *lockedBuffer) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(data)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}
