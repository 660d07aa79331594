package istio

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/loadline-io/loadline/model"
	"github.com/loadline-io/loadline/providers"
)

type awaitAddress struct{ service string }

func (a awaitAddress) Summary() providers.Summary {
	return providers.Summary{Verb: providers.Await, Kind: "Service", Name: a.service}
}

// awaitPropagation keeps members from getting their address before the gateway has their routes.
type awaitPropagation struct {
	balancer model.ID
	members  []model.Origin
}

func (a awaitPropagation) Summary() providers.Summary {
	return providers.Summary{Verb: providers.Await, Kind: "propagation", Name: a.balancer.String(), For: a.members, OnlyFor: true}
}

// propagation remembers when each member's last change was written, for as long as istiod may take to push it.
type propagation struct {
	delay time.Duration

	mu  sync.Mutex
	due map[model.ID]map[model.Ref]time.Time
	// releases holds when each of the global Gateway's servers may go.
	releases map[string]time.Time
}

func newPropagation(delay time.Duration) *propagation {
	return &propagation{delay: delay, due: map[model.ID]map[model.Ref]time.Time{}, releases: map[string]time.Time{}}
}

func (p *propagation) note(id model.ID, members []model.Origin) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, member := range members {
		if p.due[id] == nil {
			p.due[id] = map[model.Ref]time.Time{}
		}
		p.due[id][member.Object] = time.Now().Add(p.delay)
	}
}

func (p *propagation) pending(id model.ID) map[model.Ref]time.Time {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	if maps.DeleteFunc(p.due[id], func(_ model.Ref, due time.Time) bool { return !due.After(now) }); len(p.due[id]) == 0 {
		delete(p.due, id)
	}
	return maps.Clone(p.due[id])
}

func (p *propagation) settling(id model.ID) (members []model.Origin) {
	for _, member := range slices.SortedFunc(maps.Keys(p.pending(id)), model.Ref.Compare) {
		members = append(members, model.Origin{Object: member})
	}
	return members
}

func (p *propagation) await(id model.ID) error {
	due := slices.Collect(maps.Values(p.pending(id)))
	if len(due) == 0 {
		return nil
	}
	return &providers.Pending{Why: "istiod is given " + p.delay.String() + " to push the change", After: time.Until(slices.MinFunc(due, time.Time.Compare))}
}

// awaitRelease counts from when it is first asked, which holds after a restart too, and whichever balancer wrote last.
func (p *propagation) awaitRelease(servers []string) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	var left time.Duration
	for _, text := range servers {
		if _, asked := p.releases[text]; !asked {
			p.releases[text] = time.Now().Add(p.delay)
		}
		left = max(left, time.Until(p.releases[text]))
	}
	if left > 0 {
		return &providers.Pending{Why: "istiod is given " + p.delay.String() + " to push the servers that take over", After: left}
	}
	for _, text := range servers {
		delete(p.releases, text)
	}
	return nil
}
