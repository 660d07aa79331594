package inspect

import (
	"context"
	"maps"
	"slices"

	"github.com/loadline-io/loadline/api/v1alpha1"
	"github.com/loadline-io/loadline/internal/global"
	"github.com/loadline-io/loadline/internal/manifest"
	"github.com/loadline-io/loadline/internal/plan"
	"github.com/loadline-io/loadline/internal/snapshot"
	"github.com/loadline-io/loadline/model"
	"github.com/loadline-io/loadline/providers"
)

// ReportOf shows what an install's balancers were last given, with the controller's own findings.
func ReportOf(ctx context.Context, install snapshot.Install, options plan.Options, renderer providers.Renderer) (*Report, error) {
	balancers, err := install.Balancers(ctx)
	if err != nil {
		return nil, err
	}
	records, err := install.Records(ctx, balancers)
	if err != nil {
		return nil, err
	}
	findings, err := install.Findings(ctx)
	if err != nil {
		return nil, err
	}
	objects, unread, err := snapshot.ReadRouting(ctx, install.Cluster, namespacesOf(records, options.Namespaces))
	if err != nil {
		return nil, err
	}
	groups, err := snapshot.ReadGroups(ctx, install.Cluster, install.Namespace)
	if err != nil {
		return nil, err
	}
	objects = append(objects, groups...)
	policies, past, err := snapshot.ReadGlobal(ctx, install.Cluster, install.Namespace)
	if err != nil {
		return nil, err
	}

	report := &Report{Plan: plan.Serving(objects, records, options, renderer), Statuses: map[string]v1alpha1.BalancerStatus{}, files: &manifest.Set{}}
	for _, balancer := range balancers {
		report.Statuses[balancer.Name] = balancer.Status
	}
	report.Findings = slices.Concat(slices.Collect(maps.Values(findings))...)
	report.Names = NamesOf(policies, global.Site{}, past)
	report.Findings = append(report.Findings, report.Names.Findings...)
	report.explainUnserved()
	report.explainUnread(records, unread)
	report.Findings = model.SortFindings(report.Findings)
	return report, nil
}

// namespacesOf adds to the watched namespaces those whose members are frozen. None means all.
func namespacesOf(records []plan.Record, watched []string) []string {
	namespaces := slices.Clone(watched)
	for _, record := range records {
		for ref := range record.Seats {
			if len(watched) > 0 && !slices.Contains(namespaces, ref.Namespace) {
				namespaces = append(namespaces, ref.Namespace)
			}
		}
	}
	return namespaces
}

func (r *Report) explainUnread(records []plan.Record, unread []string) {
	for _, record := range records {
		for ref := range record.Seats {
			if slices.Contains(unread, ref.Namespace) {
				r.Findings = append(r.Findings, model.Fault(ref, model.PermissionDenied, "",
					"you may not read its namespace, so its routes show here as having no backend, whatever they really answer"))
			}
		}
	}
}

// explainUnserved covers the Ingresses that are not served, and that the controller has no objection to.
func (r *Report) explainUnserved() {
	refused := map[model.Ref]bool{}
	for _, finding := range r.Findings {
		refused[finding.Object] = refused[finding.Object] || finding.Refuses
	}
	for _, member := range r.Unserved {
		if !refused[member.Ref] {
			finding := model.Warn(member.Ref, model.NotApplied, "", "the controller has not applied its present version yet; if that lasts, see `loadline get`")
			finding.Refuses = true
			r.Findings = append(r.Findings, finding)
		}
	}
}
