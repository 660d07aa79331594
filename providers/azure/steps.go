package azure

import (
	"github.com/loadline-io/loadline/model"
	"github.com/loadline-io/loadline/providers"
)

// put writes the gateway, and creates it if live.doc is nil.
type put struct {
	id model.ID
	// next is compose(live, want, everyone). Pools that exist have their live addresses in it.
	live, want, next *config
	// changed are the members whose share differs. It is empty when only what they share has drifted.
	changed []model.Ref
	// takeOver means that it replaces AGIC's children, so it cannot be split.
	takeOver bool
}

func (s put) Summary() providers.Summary {
	summary := providers.Summary{Verb: providers.Update, Kind: gatewayTitle, Name: lastSegment(s.next.doc.id), For: originsOf(s.changed), OnlyFor: true}
	if s.live.doc == nil {
		summary.Verb = providers.Create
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

// awaitGateway waits for a write that is running. If it is known whose changes that holds, the others need not wait.
type awaitGateway struct {
	id      model.ID
	gateway string
	members []model.Ref
}

func (s awaitGateway) Summary() providers.Summary {
	return providers.Summary{Verb: providers.Await, Kind: gatewayTitle, Name: s.gateway, For: originsOf(s.members), OnlyFor: len(s.members) > 0}
}

// awaitStart keeps a stopped gateway under watch, so that its address comes back with it.
type awaitStart struct {
	id      model.ID
	gateway string
}

func (s awaitStart) Summary() providers.Summary {
	return providers.Summary{Verb: providers.Await, Kind: gatewayTitle, Name: s.gateway, Cleanup: true}
}

// reachPods lets a gateway's subnet reach the pods. Only a gateway that does not serve yet waits for it.
type reachPods struct {
	id      model.ID
	gateway string
	serving bool
}

func (s reachPods) Summary() providers.Summary {
	return providers.Summary{Verb: providers.Update, Kind: "PodRouting", Name: s.gateway, Cleanup: s.serving}
}

func originsOf(members []model.Ref) (origins []model.Origin) {
	for _, member := range members {
		origins = append(origins, model.Origin{Object: member})
	}
	return origins
}
