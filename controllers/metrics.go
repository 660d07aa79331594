package controllers

import (
	"errors"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/loadline-io/loadline/model"
	"github.com/loadline-io/loadline/providers"
)

var (
	cloudCalls = promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{
		Name: "loadline_cloud_calls_total", Help: "Calls to the provider's API, retries included.",
	}, []string{"service", "operation", "result"})
	steps = promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{
		Name: "loadline_steps_total", Help: "Changes that were tried on balancers.",
	}, []string{"verb", "kind", "result"})
)

// CountCall counts one call to a provider's API. Drivers take it as their OnCall.
func CountCall(service, operation, result string) {
	cloudCalls.WithLabelValues(service, operation, result).Inc()
}

func observeStep(logger logr.Logger) func(model.ID, providers.Summary, error) {
	return func(id model.ID, step providers.Summary, err error) {
		result := "ok"
		details := []any{"balancer", id.String(), "verb", step.Verb, "kind", step.Kind, "name", step.Name}
		if pending, waiting := errors.AsType[*providers.Pending](err); waiting {
			result = "pending"
			logger.V(1).Info("step is waiting", append(details, "why", pending.Why)...)
		} else if err != nil {
			result = "error"
			logger.Error(err, "step failed", details...)
		} else {
			logger.Info("step done", details...)
		}
		steps.WithLabelValues(string(step.Verb), step.Kind, result).Inc()
	}
}
