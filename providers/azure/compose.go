package azure

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/loadline-io/loadline/model"
	"github.com/loadline-io/loadline/naming"
	"github.com/loadline-io/loadline/providers"
)

// compose returns the next gateway: all that is foreign, what the chosen members want, and the live
// state of every other member. A frozen member is never chosen. Where that would be no valid
// gateway, it returns a *providers.Refusal, which blames the members at fault.
func compose(live, want *config, chosen func(model.Ref) bool) (*config, error) {
	w := want.wish
	if len(live.agicChildren(w)) > 0 && slices.ContainsFunc(w.balancer.Members, func(ref model.Ref) bool { return !chosen(ref) }) {
		return nil, &providers.Refusal{Reason: model.ProviderRefused, Err: errors.New("a take-over cannot leave members out, since AGIC's routes for them would go")}
	}
	next, findings := build(live, w, func(ref model.Ref) bool { return w.balancer.MayChange(ref) && chosen(ref) })
	if refusal := refusalOf(findings); refusal != nil {
		return nil, refusal
	}
	return next, nil
}

// refusalOf gives only the first fault, since a refusal has one message for all that it blames.
func refusalOf(findings []model.Finding) *providers.Refusal {
	var refusal *providers.Refusal
	for _, f := range findings {
		if f.Refuses && refusal == nil {
			refusal = &providers.Refusal{Reason: f.Reason, Err: errors.New(f.Message)}
		}
		if f.Refuses && f.Message == refusal.Error() && !f.Object.IsZero() {
			refusal.Blame = append(refusal.Blame, model.Origin{Object: f.Object, Field: f.Field})
		}
	}
	return refusal
}

// builder composes one gateway.
type builder struct {
	*wish
	live   *config
	chosen func(model.Ref) bool
	// base is the live gateway or a new one, and agic is what a take-over removes from it.
	base      *document
	agic      map[key]bool
	liveSites map[siteKey]*site
	// foreign holds the listeners of others.
	foreign map[socket][]front
	// sites are sorted, narrowest host first.
	sites    []*site
	findings []model.Finding

	// made holds our children in the next gateway.
	made    *document
	offers  map[model.Ref][]offer
	unused  string
	portsAt map[int32]link
	sockets map[socket]socketLinks
}

// build composes a gateway, which is valid unless one of the findings refuses.
func build(live *config, w *wish, chosen func(model.Ref) bool) (*config, []model.Finding) {
	b := &builder{
		wish: w, live: live, chosen: chosen, base: live.doc, agic: live.agicChildren(w), liveSites: live.readSites(w.install),
		foreign: map[socket][]front{}, sockets: map[socket]socketLinks{}, unused: naming.AzureUnused(w.install),
		made: newDocument(w.gateway, len(w.parts)+2*len(w.balancer.Members)),
	}
	if b.base == nil {
		b.base = w.newGateway(w.balancer.ID, w.facts.locationOrNone())
	}
	if w.facts == nil && !w.leaving {
		b.assumePresent()
	}
	for _, f := range live.fronts {
		if b.isForeign(f.listener.key) {
			b.foreign[socketOf(f.port)] = append(b.foreign[socketOf(f.port)], f)
		}
	}
	b.checkNeeds()
	b.gatherSites()
	b.dropClashes()
	b.secureSites()
	b.prioritise()
	next := b.assemble()
	b.checkLimits(next)
	return next, b.findings
}

func (f *facts) locationOrNone() string {
	if f == nil {
		return ""
	}
	return f.location
}

func (b *builder) isForeign(k key) bool {
	return b.base.index[k] != nil && !b.live.ours[k] && !b.agic[k]
}

func (b *builder) report(findings ...model.Finding) { b.findings = append(b.findings, findings...) }

// assumePresent adds, offline, what only the gateway could confirm.
func (b *builder) assumePresent() {
	b.base = b.base.withChildren(b.base.children)
	for _, n := range b.needs {
		if n.installed {
			b.base.add(newChild(n.key.kind, n.name, &opaqueSpec{}))
		}
	}
	for _, listener := range b.balancer.Listeners {
		if listener.Port.Private {
			b.base.add(newChild(frontendKind, "private", &frontendSpec{PrivateIP: providers.Unresolved}))
		}
		for _, certificate := range listener.Certificates {
			if certificate.Secret == nil && certificate.ID != "" {
				b.base.add(newChild(certificateKind, certificate.ID, &opaqueSpec{}))
			}
		}
	}
}

func (b *builder) checkNeeds() {
	if b.live.doc == nil && b.facts != nil {
		for _, member := range b.balancer.Members {
			b.report(b.checkGateway(member, b.balancer.ID)...)
		}
	}
	for _, n := range b.needs {
		b.checkNeed(n)
	}
}

func (b *builder) checkNeed(n need) {
	switch {
	case n.installed == b.isForeign(n.key) || !b.chosen(n.Object):
	case n.installed:
		b.report(notInstalled(n.Origin, n.key.kind, n.name))
	default:
		b.report(model.Refuse(n.Object, model.RouteConflict, n.Field, "%s", nameTaken(n.key)))
	}
}

func nameTaken(k key) string {
	return "it needs the name " + k.String() + ", which something that is not this install's has on the gateway; rename or remove that"
}

// gatherSites merges, for each host and port, the wanted entries with the live ones that are kept.
func (b *builder) gatherSites() {
	keys := slices.Collect(maps.Keys(b.liveSites))
	wider := slices.DeleteFunc(slices.Clone(keys), func(k siteKey) bool { return isExact(k.host) })
	slices.SortFunc(wider, siteKey.compare)
	for port, wanted := range b.ports {
		keys = slices.Grow(keys, len(wanted.exact)+len(wanted.general))
		for host := range wanted.exact {
			keys = append(keys, siteKey{host, port})
		}
		for _, e := range wanted.general {
			keys = append(keys, siteKey{e.host, port})
		}
	}
	slices.SortFunc(keys, siteKey.compare)
	for _, k := range slices.Compact(keys) {
		s := &site{siteKey: k, name: naming.AzureSite(k.host, k.port)}
		kept, wanted := b.keptEntries(k, k), reachable(b.entriesFor(k, b.chosen))
		for _, from := range wider {
			if from.port == k.port && from != k && hostCovers(from.host, k.host) {
				kept = fallBack(kept, b.keptEntries(from, k))
			}
		}
		if live := b.liveSites[k]; live != nil {
			s.priority = live.priority
			for i, e := range wanted {
				wanted[i].livePlace = 1 + slices.IndexFunc(live.entries, func(l entry) bool {
					return l.path == e.path && l.owner == e.owner && l.origin == e.origin
				})
			}
		}
		s.entries = reachable(merge(kept, wanted))
		if len(kept) > 0 {
			b.reportHeld(s, wanted)
		}
		if slices.ContainsFunc(s.entries, s.names) {
			b.sites = append(b.sites, s)
		}
	}
}

// keptEntries returns the entries that members who are not chosen have on one live site, for use on another.
func (b *builder) keptEntries(from, to siteKey) (kept []entry) {
	if live := b.liveSites[from]; live != nil {
		for _, e := range live.entries {
			if !b.chosen(e.owner) {
				if from != to {
					e.livePlace = 0
				}
				kept = append(kept, e.copiedTo(to.host))
			}
		}
	}
	return kept
}

// reportHeld covers the conflicts that grouping cannot see, since it does not know a frozen member's routes.
func (b *builder) reportHeld(s *site, wanted []entry) {
	kept := slices.DeleteFunc(slices.Clone(s.entries), func(e entry) bool { return !e.kept })
	for _, e := range wanted {
		holder := slices.IndexFunc(kept, func(other entry) bool { return strings.EqualFold(other.path, e.path) })
		serves := func(other entry) bool { return other.owner == e.owner && other.field == e.field }
		if holder >= 0 && s.names(e) && !slices.ContainsFunc(s.entries, serves) {
			b.report(model.Fault(e.owner, model.RouteConflict, e.field,
				"%s is frozen and still holds %s for %s, so this route is not served; change its host or path, or mend or delete that one", kept[holder].owner, e.path, s.siteKey))
		}
	}
}

// dropClashes leaves out the sites that ARM would not take beside the other listeners.
func (b *builder) dropClashes() {
	protocols := map[socket]model.Protocol{}
	for _, s := range b.sites {
		if protocols[socketOf(s.port)] == "" || s.isKept() {
			protocols[socketOf(s.port)] = s.port.Protocol
		}
	}
	b.sites = slices.DeleteFunc(b.sites, func(s *site) bool {
		why := b.clash(s)
		if protocol := protocols[socketOf(s.port)]; why == "" && protocol != s.port.Protocol {
			why = "another member uses that port for " + string(protocol) + "; use another port"
		}
		if why != "" {
			b.leaveOut(s, why)
		}
		return why != ""
	})
}

func (b *builder) clash(s *site) (why string) {
	for _, f := range b.foreign[socketOf(s.port)] {
		if f.port.Protocol != s.port.Protocol {
			return "listener " + f.listener.name + ", which is not this install's, uses that port for " + string(f.port.Protocol) + "; use another port"
		}
		if slices.Contains(f.hosts, s.host) {
			return cmp.Or(b.live.whyHeld(f, b.balancer.Prohibited),
				"listener "+f.listener.name+", which is not this install's, has it; use another host or port, or remove that listener")
		}
	}
	for _, kind := range []kind{listenerKind, ruleKind, pathMapKind} {
		if k := (key{kind, sitePrefixes[kind] + s.name}); b.isForeign(k) {
			return nameTaken(k)
		}
	}
	if k := (key{redirectKind, naming.AzureHTTPSRedirect(s.name)}); b.isForeign(k) {
		return nameTaken(k)
	}
	if k := (key{portKind, naming.AzurePort(s.port.Number)}); b.isForeign(k) && b.existingPort(s.port.Number) == (link{}) {
		return nameTaken(k)
	}
	if b.base.frontend(s.port.Private) == nil {
		return noFrontend(s.port)
	}
	return ""
}

// leaveOut tells the members of a site why it cannot be. A default backend still serves its member's hosts.
func (b *builder) leaveOut(s *site, why string) {
	for _, e := range s.namers() {
		finding := model.Fault(e.owner, model.RouteConflict, e.field, "it cannot have %s: %s", s.siteKey, why)
		if finding.Refuses = e.origin != fromDefault; e.kept {
			// Dropping it would change a member that must stay as it is, and no other is to blame.
			finding = model.Refuse(model.Ref{}, model.RouteConflict, "", "%s cannot keep %s: %s", e.owner, s.siteKey, why)
		}
		b.report(finding)
	}
}

// checkLimits refuses one member for a limit that the next gateway newly breaks.
func (b *builder) checkLimits(next *config) {
	all := func(key) bool { return true }
	const tags = "tags"
	used, before := next.usage(all), map[string]int{}
	if b.live.doc != nil {
		before = b.live.usage(all)
	}
	used[tags], before[tags] = len(next.doc.tags), len(b.base.tags)
	for _, quota := range append(limits(b.base), model.Quota{Name: tags, Limit: maxTags}) {
		if n := used[quota.Name]; n > quota.Limit && n > before[quota.Name] {
			b.report(model.Refuse(b.newest(differing(b.live, next, b.wish)), model.QuotaExceeded, "spec.rules",
				"with it the gateway would need %d %s, and the limit is %d; use another group, or make room on the gateway", n, quota.Name, quota.Limit))
			return
		}
	}
}
