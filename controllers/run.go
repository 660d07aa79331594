// Package controllers keeps balancers in step with a cluster. It watches, queues and records;
// the planning is internal/plan's, and every provider call is a driver's.
package controllers

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/loadline-io/loadline/internal/kinds"
	"github.com/loadline-io/loadline/internal/plan"
	"github.com/loadline-io/loadline/internal/runner"
	"github.com/loadline-io/loadline/model"
	"github.com/loadline-io/loadline/naming"
	"github.com/loadline-io/loadline/providers"
)

// Options configure the controller.
type Options struct {
	Plan plan.Options
	// Namespace holds the controller's lease and records.
	Namespace   string
	LeaderElect bool
	// An address of "0" turns that endpoint off.
	MetricsAddress string
	HealthAddress  string
	// DrainPeriod is how long the old side of a move goes on serving.
	DrainPeriod time.Duration
	// ResyncPeriod is how often each balancer is read again, to find drift. Zero means never.
	ResyncPeriod time.Duration
	Logger       logr.Logger
}

// Run runs the controller until the context ends.
func Run(ctx context.Context, restConfig *rest.Config, driver providers.Driver, options Options) error {
	if err := options.Plan.Validate(); err != nil {
		return err
	}
	mgr, err := newManager(restConfig, options)
	if err != nil {
		return err
	}
	events, stopEvents, err := newEvents(mgr)
	if err != nil {
		return err
	}
	defer stopEvents()

	c := &controller{
		options: options, client: mgr.GetClient(), live: mgr.GetAPIReader(), driver: driver, events: events,
		planner:   plan.Planner{Options: options.Plan, Provider: options.Plan.Provider, Renderer: driver},
		runner:    runner.Runner{Driver: driver, OnStep: observeStep(options.Logger)},
		finalizer: naming.Finalizer(options.Plan.Install),
		store:     newStore(mgr.GetClient(), mgr.GetAPIReader(), options),
		cluster:   newCluster(mgr.GetClient(), mgr.GetAPIReader()),
		bursts:    &bursts{pause: driver.Capabilities(nil).Settle, byGroup: map[model.Group]burst{}},
		loaded:    make(chan struct{}),
	}
	c.targets = newTargets(c.cluster, driver, events)
	if err := errors.Join(c.watch(ctx, mgr), c.targets.watch(mgr), addProbes(mgr)); err != nil {
		return fmt.Errorf("setting up watches: %w", err)
	}
	return mgr.Start(ctx)
}

func newManager(restConfig *rest.Config, options Options) (manager.Manager, error) {
	restConfig = rest.CopyConfig(restConfig)
	if restConfig.QPS == 0 {
		restConfig.QPS = -1 // the API server's own fairness paces us better than client-go's 5 calls a second
	}
	mgr, err := manager.New(restConfig, manager.Options{
		Scheme: kinds.Scheme(), Logger: options.Logger, Cache: cacheOptions(options),
		Client:                        client.Options{FieldOwner: "loadline"},
		Metrics:                       metricsserver.Options{BindAddress: options.MetricsAddress},
		HealthProbeBindAddress:        options.HealthAddress,
		LeaderElection:                options.LeaderElect,
		LeaderElectionID:              naming.Lease(options.Plan.Install),
		LeaderElectionNamespace:       options.Namespace,
		LeaderElectionReleaseOnCancel: true,
		// Run may be called again in one process.
		Controller: config.Controller{SkipNameValidation: new(true)},
	})
	if _, missing := errors.AsType[*meta.NoKindMatchError](err); missing || meta.IsNoMatchError(err) {
		return nil, fmt.Errorf("the Balancer CRD is not installed; run `kubectl apply -f charts/loadline/crds`: %w", err)
	}
	if err != nil {
		return nil, fmt.Errorf("connecting to the cluster: %w", err)
	}
	return mgr, nil
}

func addProbes(mgr manager.Manager) error {
	return errors.Join(mgr.AddHealthzCheck("ping", healthz.Ping), mgr.AddReadyzCheck("caches", func(request *http.Request) error {
		ctx, cancel := context.WithTimeout(request.Context(), 500*time.Millisecond)
		defer cancel()
		if !mgr.GetCache().WaitForCacheSync(ctx) {
			return errors.New("the caches are still filling")
		}
		return nil
	}))
}
