package azure

import (
	"cmp"
	"slices"
	"strings"

	"github.com/loadline-io/loadline/model"
	"github.com/loadline-io/loadline/providers"
)

const gatewayTitle = "ApplicationGateway"

// config is a whole gateway, observed or composed, with our share of it.
type config struct {
	id model.ID
	// doc is nil if there is no gateway, and record is nil if we have not written to it.
	doc    *document
	record *record
	holdings
	fronts []front
	// neighbours are the children of other installs.
	neighbours map[key]bool

	addresses   []providers.Address
	hasPublicIP bool
	// wish is set on a rendered config.
	wish *wish
}

func newConfig(install model.Install, id model.ID, d *document, r *record) *config {
	return &config{id: id, doc: d, record: r, holdings: hold(d, install, r), fronts: d.fronts()}
}

func configOf(c providers.Config) *config {
	if own, is := c.(*config); is && own != nil {
		return own
	}
	return &config{}
}

// Resources gives the gateway's whole body, and then each child that is ours.
func (c *config) Resources() []providers.Resource {
	if c.record == nil {
		return nil
	}
	id := decoded[string](c.doc.fields["id"])
	resources := []providers.Resource{{Kind: gatewayTitle, Name: lastSegment(c.doc.id), ID: id, Spec: c.doc}}
	for _, collection := range collections {
		first := len(resources)
		for _, part := range c.doc.children {
			if part.key.kind != collection.kind || !c.ours[part.key] {
				continue
			}
			resource := providers.Resource{Kind: collection.title, Name: part.name, Owner: c.backends[part.key].Owner, Spec: named[any]{part.name, part.spec}}
			if part.raw != nil {
				resource.ID = linkTo(c.doc.id, part.key.kind, part.name).ID
			}
			resources = append(resources, resource)
		}
		slices.SortFunc(resources[first:], func(a, b providers.Resource) int { return strings.Compare(a.Name, b.Name) })
	}
	return resources
}

// Status counts a gateway as existing only while something on it is ours.
func (c *config) Status() providers.Status {
	status := providers.Status{Exists: c.record != nil || c.doc == nil && c.hasPublicIP}
	if c.record != nil && !c.doc.stopped() {
		status.Addresses = c.addresses
	}
	for _, member := range c.members {
		if !member.IsZero() {
			status.Owners = append(status.Owners, member)
		}
	}
	for _, f := range c.fronts {
		for _, branch := range c.doc.branches(f) {
			if owner, from, found := c.ownerOf(f, branch); found && from == fromSite {
				status.AddHost(owner, f.hosts[0])
			}
		}
	}
	return status
}

// front is a listener with its rule, which it may lack.
type front struct {
	listener *child
	spec     *listenerSpec
	port     model.Port
	// hosts has one empty host for a listener that takes any.
	hosts    []string
	rule     *child
	priority int32
}

// fronts lists the listeners in the order that the gateway tries them.
func (d *document) fronts() []front {
	rules := make(map[key]*child, d.count(ruleKind))
	for _, c := range d.children {
		if c.key.kind == ruleKind {
			rules[c.spec.(*ruleSpec).Listener.key()] = c
		}
	}
	fronts := make([]front, 0, len(rules))
	for _, c := range d.children {
		spec, is := c.spec.(*listenerSpec)
		if !is {
			continue
		}
		f := front{listener: c, spec: spec, hosts: spec.HostNames, rule: rules[c.key], port: model.Port{
			Number: specAt[portSpec](d, spec.Port).Port, Protocol: model.Protocol(strings.ToUpper(spec.Protocol)),
			Private: specAt[frontendSpec](d, spec.Frontend).PublicIP == link{},
		}}
		if len(f.hosts) == 0 {
			f.hosts = []string{""}
		}
		if f.rule != nil {
			f.priority = f.rule.spec.(*ruleSpec).Priority
		}
		fronts = append(fronts, f)
	}
	slices.SortStableFunc(fronts, func(a, b front) int { return cmp.Compare(a.priority, b.priority) })
	return fronts
}

// branches lists a listener's path rules, and last, with no paths, what takes everything else.
func (d *document) branches(f front) []named[pathRuleSpec] {
	if f.rule == nil {
		return nil
	}
	rule := f.rule.spec.(*ruleSpec)
	rest := named[pathRuleSpec]{f.rule.name, pathRuleSpec{destination: rule.destination, Policy: f.spec.Policy}}
	if rule.PathMap == (link{}) {
		return []named[pathRuleSpec]{rest}
	}
	pathMap := specAt[pathMapSpec](d, rule.PathMap)
	rest.Properties.destination = destination(pathMap.defaultDestination)
	return append(slices.Clip(pathMap.Rules), rest)
}

// ownerOf says which member a branch serves, if any, and where it wrote the route.
func (c *config) ownerOf(f front, branch named[pathRuleSpec]) (owner model.Ref, from origin, found bool) {
	site, ours := c.sites[f.listener.key]
	if !ours {
		return owner, from, false
	}
	if branch.Properties.Paths == nil {
		return c.members[site.Default], site.Origin, site.Default != 0
	}
	label, name, _ := strings.Cut(strings.TrimPrefix(strings.ToLower(branch.Name), "pr-"), "-")
	i := slices.Index(originLetters, strings.TrimRight(label, "0123456789"))
	owner, found = c.pathOwners[name]
	return owner, origin(max(i, 0)), found //nolint:gosec // one of four
}

// socket is where listeners compete for requests.
type socket struct {
	number  int32
	private bool
}

func socketOf(port model.Port) socket { return socket{port.Number, port.Private} }
