package azure

// This file is what the half that talks needs from the pure one, besides:
//
//	renderer.gatewayID, renderer.publicIPID  where a balancer's resources are
//	Gateways.scope, Gateways.isGiven         where gateways are created; which balancer has Gateways.ID
//	compose, changedMembers                  the gateway with only some members' changes, for bisecting
//	withTargets                              the gateway with current endpoints
//	config.doc.body                          the JSON to PUT, with data for new certificates

import (
	"errors"
	"fmt"

	"github.com/loadline-io/loadline/model"
	"github.com/loadline-io/loadline/naming"
	"github.com/loadline-io/loadline/providers"
)

// observed reads the body of a GET, which is nil if there is no gateway.
// hasPublicIP says whether the public IP that we create for it exists and is ours.
func (r renderer) observed(id model.ID, body []byte, hasPublicIP bool) (*config, error) {
	if body == nil {
		return &config{id: id, hasPublicIP: hasPublicIP}, nil
	}
	gateway, head := r.gatewayID(id), naming.AzureTag(r.install)
	d, err := parseDocument(gateway, body)
	if err != nil {
		return nil, fmt.Errorf("gateway %s: %w", lastSegment(gateway), err)
	}
	own, err := readRecord(d.tags, head)
	if err == nil && own != nil && own.Balancer != id.String() {
		err = fmt.Errorf("it serves this install's balancer %s, and cannot also serve %s", own.Balancer, id)
	}
	if err != nil {
		return nil, &providers.Refusal{Reason: model.ProviderRefused, Err: fmt.Errorf("gateway %s: %w", lastSegment(gateway), err)}
	}
	c := newConfig(r.install, id, d, own)
	c.hasPublicIP, c.neighbours = hasPublicIP, neighboursOf(d, head)
	return c, nil
}

// balancerOf reads, from the tags of a gateway or a public IP, which of this install's balancers it serves.
func (r renderer) balancerOf(tags map[string]string) (id model.ID, ours bool, err error) {
	own, err := readRecord(tags, naming.AzureTag(r.install))
	if own == nil {
		return id, false, err
	}
	id, err = model.ParseID(own.Balancer)
	return id, err == nil, err
}

func (d *document) etag() string { return decoded[string](d.fields["etag"]) }

func (d *document) provisioningState() string {
	return decoded[string](d.properties["provisioningState"])
}

// failed means that the body shows a PUT that never went live. Diff then asks for another.
func (d *document) failed() bool { return d.provisioningState() == "Failed" }

// stopped means that a PUT would start the gateway. Diff does not look at it.
func (d *document) stopped() bool {
	state := decoded[string](d.properties["operationalState"])
	return state == "Stopped" || state == "Stopping"
}

// errNoPolicy is the result of looking up a WAF policy that does not exist.
var errNoPolicy = errors.New("no such WAF policy")

// facts is what Resolve returns.
type facts struct {
	// live is from observed, and never nil.
	live *config
	// location is the subnet's. Only a gateway that does not exist yet needs it.
	location string
	// policies has, by ID in lower case, nil for a WAF policy that exists, errNoPolicy, or why the lookup failed.
	policies map[string]error
}

// Provider implements providers.Facts.
func (*facts) Provider() model.Provider { return model.Azure }

// put writes the gateway, and creates it if live.doc is nil.
type put struct {
	id model.ID
	// next is compose(live, want, everyone). Pools that exist have their live addresses in it.
	live, want, next *config
	// changed is changedMembers(live, want). It is empty when only what they share has drifted.
	changed []model.Ref
	// takeOver means that it replaces AGIC's children, so it cannot be split.
	takeOver bool
}

func (s put) Summary() providers.Summary {
	summary := providers.Summary{Verb: providers.Update, Kind: gatewayTitle, Name: lastSegment(s.next.doc.id), OnlyFor: true}
	if s.live.doc == nil {
		summary.Verb = providers.Create
	}
	for _, member := range s.changed {
		summary.For = append(summary.For, model.Origin{Object: member})
	}
	return summary
}

// createPublicIP makes a Standard, static address.
type createPublicIP struct {
	id                   model.ID
	resourceID, location string
	tags                 map[string]string
}

func (s createPublicIP) Summary() providers.Summary {
	return providers.Summary{Verb: providers.Create, Kind: "PublicIPAddress", Name: lastSegment(s.resourceID)}
}

// deleteGateway is only ever for a gateway that we created.
type deleteGateway struct {
	id   model.ID
	live *config
}

func (s deleteGateway) Summary() providers.Summary {
	return providers.Summary{Verb: providers.Delete, Kind: gatewayTitle, Name: lastSegment(s.live.doc.id)}
}

type deletePublicIP struct {
	id         model.ID
	resourceID string
}

func (s deletePublicIP) Summary() providers.Summary {
	return providers.Summary{Verb: providers.Delete, Kind: "PublicIPAddress", Name: lastSegment(s.resourceID)}
}

// blocked cannot be done. Apply returns its refusal.
type blocked struct {
	gateway string
	refusal *providers.Refusal
}

func (s blocked) Summary() providers.Summary {
	return providers.Summary{Verb: providers.Update, Kind: gatewayTitle, Name: s.gateway, For: s.refusal.Blame}
}
