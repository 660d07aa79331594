package aws

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/loadline-io/loadline/model"
	"github.com/loadline-io/loadline/providers"
)

// access lets balancers reach their targets. All of an install's balancers carry one
// back security group, which each target's own group admits on one range of ports.
type access struct {
	back atomic.Pointer[string]
	// doubted means that the grants must be read again.
	doubted atomic.Bool
	// attaching is shared by those who attach the back group, and taken whole to delete it.
	attaching sync.RWMutex

	// mu is held during calls. It guards the rest, and the making of the back group.
	mu sync.Mutex
	// grants are the rules that admit the group grantee, by the security group that has them.
	grants  map[string][]grant
	grantee string
}

func (a *access) backID() string { return valueOf(a.back.Load()) }

// setBackID may be told something stale by a listing. The next call that uses it then fails, and mends that.
func (a *access) setBackID(id string) { a.back.Store(&id) }

type portRange struct{ from, to int32 }

func (r portRange) with(other portRange) portRange {
	return portRange{from: min(r.from, other.from), to: max(r.to, other.to)}
}

type grant struct {
	ports portRange
	ours  bool
}

// need is the ports on which each security group must admit the back one.
type need map[string]portRange

func (n need) add(group string, ports portRange) {
	if held, some := n[group]; some {
		ports = ports.with(held)
	}
	n[group] = ports
}

func (n need) addAll(other need) {
	for group, ports := range other {
		n.add(group, ports)
	}
}

// admitTargets works out what these groups need, and grants it.
func (d *Driver) admitTargets(ctx context.Context, state *balancerState, groups []groupBackend) error {
	var sites []site
	guards := make([]map[model.Target]string, len(groups))
	for i, g := range groups {
		guards[i] = keptGuards(state.membership(g.group.arn), g.backend)
		for _, t := range g.backend.Targets {
			if _, known := guards[i][t]; !known {
				sites = append(sites, siteOf(g.backend, t))
			}
		}
	}
	located, locateErr := d.locate(ctx, sites)
	errs, total := []error{classify(locateErr)}, need{}
	for i, g := range groups {
		m := state.membership(g.group.arn)
		m.guards, m.need = guards[i], nil
		if locateErr == nil {
			var err error
			if m.need, err = d.needOf(ctx, g.backend, m.guards, located); err != nil {
				errs = append(errs, blamed(g, err))
			}
		}
		total.addAll(m.need)
		state.setMembership(g.group.arn, m)
	}
	return errors.Join(append(errs, d.widenAccess(ctx, total))...)
}

// keptGuards returns those of the targets that remain. One that was not found is looked for again when the targets change.
func keptGuards(m membership, backend model.Backend) map[model.Target]string {
	unchanged := slices.Equal(m.targets, targetsOf(backend))
	kept := make(map[model.Target]string, len(backend.Targets))
	for _, t := range backend.Targets {
		if guard, known := m.guards[t]; guard != "" || known && unchanged {
			kept[t] = guard
		}
	}
	return kept
}

// needOf completes the guards.
func (d *Driver) needOf(ctx context.Context, backend model.Backend, guards map[model.Target]string, located map[site][]string) (need, error) {
	n := need{}
	for _, t := range backend.Targets {
		guard, known := guards[t]
		if !known {
			var err error
			if guard, err = d.guardAmong(ctx, located[siteOf(backend, t)]); err != nil {
				return nil, err
			}
			guards[t] = guard
		}
		for _, port := range []int32{t.Port, backend.Probe.Port} {
			if guard != "" && port != 0 {
				n.add(guard, portRange{from: port, to: port})
			}
		}
	}
	return n, nil
}

func (d *Driver) ensureBack(ctx context.Context) (string, error) {
	d.access.mu.Lock()
	defer d.access.mu.Unlock()
	if id := d.access.backID(); id != "" {
		return id, nil
	}
	id, existed, err := d.createSecurityGroup(onBehalfOf(ctx, providers.Endpoints), d.backName,
		"Marks traffic from Loadline balancers, for targets to admit", d.installTags(nil))
	if err != nil {
		return "", err
	}
	d.access.setBackID(id)
	if !existed {
		d.access.grants, d.access.grantee = map[string][]grant{}, id
	}
	return id, nil
}

// widenAccess grants what is needed, and takes nothing away.
func (d *Driver) widenAccess(ctx context.Context, needed need) error {
	if len(needed) == 0 {
		return nil
	}
	back, err := d.ensureBack(ctx)
	if err != nil {
		return classify(err)
	}
	d.access.mu.Lock()
	defer d.access.mu.Unlock()
	if err := d.loadGrants(ctx, back); err != nil {
		return classify(err)
	}
	var errs []error
	for _, group := range slices.Sorted(maps.Keys(needed)) {
		ports, held := needed[group], d.access.grants[group]
		if slices.ContainsFunc(held, func(g grant) bool { return g.ports.with(ports) == g.ports }) {
			continue
		}
		for _, g := range held {
			if g.ours {
				ports = ports.with(g.ports)
			}
		}
		errs = append(errs, classify(d.setGrant(ctx, group, ports)))
	}
	return errors.Join(errs...)
}

// narrowAccess takes away what no target needs, once the needs of all our target groups are known.
func (d *Driver) narrowAccess(ctx context.Context) error {
	d.access.mu.Lock()
	defer d.access.mu.Unlock()
	back, needed := d.access.backID(), need{}
	if back == "" || slices.ContainsFunc(d.states(), func(s *balancerState) bool { return !s.addNeeds(needed) }) {
		return nil
	}
	if err := d.loadGrants(ctx, back); err != nil {
		return err
	}
	for _, group := range slices.Sorted(maps.Keys(d.access.grants)) {
		if slices.ContainsFunc(d.access.grants[group], func(g grant) bool { return g.ours && g.ports != needed[group] }) {
			if err := d.setGrant(ctx, group, needed[group]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (d *Driver) loadGrants(ctx context.Context, back string) error {
	a := &d.access
	if !a.doubted.Swap(false) && a.grantee == back {
		return nil
	}
	a.grants, a.grantee = map[string][]grant{}, ""
	grants, err := d.readGrants(onBehalfOf(ctx, providers.Endpoints), back)
	if err == nil {
		a.grants, a.grantee = grants, back
	}
	return err
}

func (d *Driver) readGrants(ctx context.Context, back string) (map[string][]grant, error) {
	groups, err := d.readSecurityGroups(ctx, where("ip-permission.group-id", back))
	if err != nil {
		return nil, fmt.Errorf("read the rules that admit %s: %w", back, err)
	}
	grants := map[string][]grant{}
	for _, group := range groups {
		id := securityGroupID(group)
		for _, permission := range group.IpPermissions {
			for _, pair := range permission.UserIdGroupPairs {
				if valueOf(pair.GroupId) == back {
					grants[id] = append(grants[id], parseGrant(permission, pair))
				}
			}
		}
	}
	return grants, nil
}

func parseGrant(permission ec2types.IpPermission, pair ec2types.UserIdGroupPair) grant {
	if valueOf(permission.IpProtocol) != "tcp" {
		return grant{}
	}
	return grant{
		ports: portRange{from: valueOf(permission.FromPort), to: valueOf(permission.ToPort)},
		ours:  valueOf(pair.Description) == ruleDescription,
	}
}

// setGrant makes this range our only one in a security group, authorizing before it revokes. The zero range leaves none.
func (d *Driver) setGrant(ctx context.Context, group string, ports portRange) (err error) {
	a, ctx := &d.access, onBehalfOf(ctx, providers.Endpoints)
	defer func() {
		if err != nil {
			a.doubted.Store(true)
			err = fmt.Errorf("set the rule for the balancers in security group %s: %w", group, err)
		}
	}()
	permission := func(g grant) ec2types.IpPermission {
		return ec2types.IpPermission{
			IpProtocol: new("tcp"), FromPort: &g.ports.from, ToPort: &g.ports.to,
			UserIdGroupPairs: []ec2types.UserIdGroupPair{{GroupId: new(a.grantee), Description: new(ruleDescription)}},
		}
	}
	if wanted := (grant{ports: ports, ours: true}); ports != (portRange{}) && !slices.ContainsFunc(a.grants[group], func(g grant) bool { return g.ports == ports }) {
		input := &ec2.AuthorizeSecurityGroupIngressInput{GroupId: &group, IpPermissions: []ec2types.IpPermission{permission(wanted)}}
		if _, err := d.ec2.AuthorizeSecurityGroupIngress(ctx, input); err != nil {
			return err
		}
		a.grants[group] = append(a.grants[group], wanted)
	}
	if extra := filter(a.grants[group], func(g grant) bool { return g.ours && g.ports != ports }); len(extra) > 0 {
		input := &ec2.RevokeSecurityGroupIngressInput{GroupId: &group, IpPermissions: convert(extra, permission)}
		if _, err := d.ec2.RevokeSecurityGroupIngress(ctx, input); ignoring(err, "InvalidGroup.NotFound") != nil {
			return err
		}
		a.grants[group] = without(a.grants[group], extra)
	}
	return nil
}

func (d *Driver) backInUse(except model.ID) bool {
	return slices.ContainsFunc(d.states(), func(s *balancerState) bool { return s.id != except && s.cached().usesBack() })
}

func (releaseBack) send(ctx context.Context, w write) error {
	w.balancer.dropNeeds()
	if w.backInUse(w.live.id) {
		return w.narrowAccess(ctx)
	}
	if !w.access.attaching.TryLock() {
		return &providers.Pending{Why: "another balancer is changing its security groups", After: lingerDelay}
	}
	defer w.access.attaching.Unlock()
	// The cache does not know of a load balancer whose create call got no answer.
	configs, err := w.list(ctx, model.ID{})
	if err != nil || w.backInUse(w.live.id) {
		return err
	}
	for _, c := range configs {
		if c.usesBack() {
			w.state(c.id).raise(outdated)
			return &providers.Pending{Why: "load balancer " + c.balancer.name + " still has the back security group", After: lingerDelay}
		}
	}
	return w.deleteBack(ctx)
}

func (d *Driver) deleteBack(ctx context.Context) error {
	d.access.mu.Lock()
	defer d.access.mu.Unlock()
	back := d.access.backID()
	if back == "" {
		return nil
	}
	d.access.doubted.Store(true)
	if err := d.loadGrants(ctx, back); err != nil {
		return err
	}
	var referrers []string
	for _, group := range slices.Sorted(maps.Keys(d.access.grants)) {
		if err := d.setGrant(ctx, group, portRange{}); err != nil {
			return err
		}
		if len(d.access.grants[group]) > 0 && group != back {
			referrers = append(referrers, group)
		}
	}
	if len(referrers) > 0 {
		return referenced(back, referrers)
	}
	if err := d.deleteSecurityGroup(ctx, back); err != nil {
		return err
	}
	d.access.setBackID("")
	return nil
}
