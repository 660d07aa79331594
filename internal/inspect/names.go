package inspect

import (
	"cmp"
	"fmt"
	"io"
	"net/netip"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/loadline-io/loadline/api/v1alpha1"
	"github.com/loadline-io/loadline/internal/global"
	"github.com/loadline-io/loadline/internal/manifest"
	"github.com/loadline-io/loadline/internal/plan"
	"github.com/loadline-io/loadline/model"
)

// Names is a site's global names, with what its statuses say of their targets.
type Names struct {
	global.Result
	reported global.Report
}

// NamesOf reads policies and entries. It probes nothing.
func NamesOf(objects []runtime.Object, site global.Site, past *global.Past) *Names {
	n := &Names{Result: global.Read(objects, site, past), reported: global.Reported(objects)}
	for _, finding := range n.reported.Findings {
		if !slices.ContainsFunc(n.Findings, func(f model.Finding) bool { return f.Object == finding.Object && f.Severity == model.Error }) {
			n.Findings = append(n.Findings, finding)
		}
	}
	n.Findings = append(n.Findings, global.CheckTargets(n.Policies, func(p *global.Policy, d global.Destination) []string { return n.stateOf(p, d).Addresses })...)
	return n
}

// IsEmpty reports whether there is no policy object, served or not.
func (n *Names) IsEmpty() bool { return n == nil || len(n.Policies)+len(n.Kept) == 0 }

// ReportOfNames is for a cluster that has no controller.
func ReportOfNames(names *Names) *Report {
	return &Report{Plan: plan.Plan{Findings: model.SortFindings(names.Findings)}, Names: names, Statuses: map[string]v1alpha1.BalancerStatus{}, files: &manifest.Set{}}
}

// stateOf prefers an entry to a status, which may be older, and alone knows a peer's.
func (n *Names) stateOf(p *global.Policy, destination global.Destination) global.TargetState {
	state := n.reported.Targets[global.TargetKey{Host: p.Host, Destination: destination}]
	if entry, found := n.Entries.Find(p, destination); found {
		state.Addresses = entry.Addresses()
	}
	return state
}

// addressOf picks an address of the family, or a host name.
func addressOf(state global.TargetState, ipv6 bool) string {
	for _, text := range state.Addresses {
		if address, err := netip.ParseAddr(text); err != nil || address.Is6() == ipv6 {
			return text
		}
	}
	return ""
}

func (n *Names) shares(p *global.Policy, question Query) (shares []answerShare) {
	var endpoints []global.Endpoint
	ipv6 := question.IPv6 || !p.IPv4
	for _, t := range p.Targets {
		if state := n.stateOf(p, t.Destination); addressOf(state, ipv6) != "" && (p.IPv6 || !ipv6) {
			endpoints = append(endpoints, global.Endpoint{Target: t, Up: state.Health != global.Down && !slices.Contains(question.Down, t.Destination)})
		}
	}
	client := global.Client{Address: question.Client}
	if p.Within == global.StaticProximity && question.Distance != nil {
		client.Cost = func(d global.Destination) (float64, bool) {
			var entry global.Entry
			entry.Key.Name = d
			entry.IPv4, _ = netip.ParseAddr(addressOf(n.stateOf(p, d), false)) // a host name has none
			entry.IPv6, _ = netip.ParseAddr(addressOf(n.stateOf(p, d), true))
			return question.Distance(entry)
		}
	}
	for _, share := range p.Shares(endpoints, client) {
		shares = append(shares, answerShare{Destination: share.Destination, Address: addressOf(n.stateOf(p, share.Destination), ipv6), Share: share.Share})
	}
	return shares
}

type nameView struct {
	Host string `json:"host"`
	location
	Method   string       `json:"method"`
	Monitors []string     `json:"monitors"`
	Targets  []targetView `json:"targets"`
}

type targetView struct {
	Destination global.Destination `json:"destination"`
	Role        string             `json:"role"`
	Addresses   []string           `json:"addresses"`
	// Health is absent where no status tells it.
	Health global.Health `json:"health,omitempty"`
	Reason string        `json:"reason,omitempty"`
	// Share is that of a client of whom nothing is known.
	Share float64 `json:"share"`
}

func (r *Report) viewNames() (views []nameView) {
	if r.Names == nil {
		return nil
	}
	for i := range r.Names.Policies {
		p := &r.Names.Policies[i]
		view := nameView{Host: p.Host, location: r.locate(p.Object, p.Field), Method: describeMethod(p), Monitors: []string{}}
		for _, m := range p.Monitors {
			// A query may hold a token.
			path, _, _ := strings.Cut(m.Path, "?")
			view.Monitors = append(view.Monitors, strings.TrimSpace(string(m.Protocol)+" "+path))
		}
		shares := r.Names.shares(p, Query{})
		for _, t := range p.Targets {
			state := r.Names.stateOf(p, t.Destination)
			target := targetView{Destination: t.Destination, Role: describeRole(p, t), Addresses: append([]string{}, state.Addresses...), Health: state.Health, Reason: state.Reason}
			if j := slices.IndexFunc(shares, func(s answerShare) bool { return s.Destination == t.Destination }); j >= 0 {
				target.Share = shares[j].Share
			}
			view.Targets = append(view.Targets, target)
		}
		views = append(views, view)
	}
	return views
}

func describeMethod(p *global.Policy) string {
	text := string(p.Method)
	if p.Within != p.Method && p.Within != global.RoundRobin {
		text += ", then " + string(p.Within)
	}
	if p.PersistenceID != 0 {
		text += ", persistent"
	}
	return text
}

func describeRole(p *global.Policy, t global.Target) string {
	weight := fmt.Sprint("weight ", t.Weight)
	switch {
	case t.Weight == 0:
		return "drained"
	case t.Canary:
		return fmt.Sprintf("canary at %d%%", t.Weight)
	case p.Method == global.Canary:
		return "production"
	case t.Backup:
		return "backup, " + weight
	case p.Method == global.Failover:
		return "primary, " + weight
	case t.Range.IsValid():
		return "for " + t.Range.String() + ", " + weight
	}
	return weight
}

func percent(share float64) string {
	return strings.TrimSuffix(fmt.Sprintf("%.1f", 100*share), ".0") + "%"
}

func (v nameView) summary() string {
	return v.Method + ": " + join(v.Targets, "; ", func(t targetView) string {
		return fmt.Sprintf("%s at %s, %s", t.Destination, cmp.Or(strings.Join(t.Addresses, " "), "no entry"), t.Role)
	})
}

func (p *page) names(views []nameView) {
	for _, v := range views {
		p.linef("%s: %s, by %s", v.Host, v.Method, v.describe())
		var branches []branch
		for _, t := range v.Targets {
			branches = append(branches, leaf(string(t.Destination), t.Role, cmp.Or(strings.Join(t.Addresses, " "), "no entry"), percent(t.Share), strings.TrimSuffix(string(t.Health)+": "+t.Reason, ": ")))
		}
		if len(v.Monitors) > 0 {
			branches = append(branches, leaf("monitors: "+strings.Join(v.Monitors, ", ")))
		}
		p.tree("", branches)
		p.blank()
	}
}

// NameDescription is some global names, with their findings.
type NameDescription struct {
	Names    []nameView    `json:"names"`
	Findings []findingView `json:"findings"`
}

// DescribeName takes a host, or a policy as NAMESPACE/NAME. It returns nil if there is no such thing.
func DescribeName(names *Names, wanted string) *NameDescription {
	report, objects := ReportOfNames(names), map[string]bool{}
	named := func(object string) bool {
		return strings.HasSuffix(object, "/"+wanted) && strings.Contains(wanted, "/")
	}
	d := &NameDescription{Names: []nameView{}}
	for _, view := range report.viewNames() {
		if view.Host == strings.ToLower(wanted) || named(view.Object) {
			d.Names, objects[view.Object] = append(d.Names, view), true
		}
	}
	if d.Findings = report.viewFindings(func(f model.Finding) bool { return objects[f.Object.String()] || named(f.Object.String()) }); len(d.Names)+len(d.Findings) == 0 {
		return nil
	}
	return d
}

// WriteJSON writes it for scripts.
func (d *NameDescription) WriteJSON(out io.Writer) error { return writeJSON(out, d) }

// WriteText writes it for people.
func (d *NameDescription) WriteText(out io.Writer) error {
	var p page
	p.names(d.Names)
	p.findings(d.Findings)
	return p.flush(out)
}
