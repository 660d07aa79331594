package aws

import (
	"maps"
	"net/netip"
	"sync"

	"github.com/loadline-io/loadline/model"
)

// doubt says how much must be read before a cached config can be relied on.
type doubt int

const (
	certain   doubt = iota
	listed          // the listing found it, but its listeners and attributes are unread
	outdated        // a write may have gone either way
	forgotten       // anything may have drifted, even attributes that tags vouch for
)

// balancerState is all that is cached about one balancer.
type balancerState struct {
	id model.ID
	// busy is held while the config is being read or changed, and targeting while targets are.
	busy, targeting sync.Mutex

	// mu guards the rest, and is never held during a call.
	mu     sync.Mutex
	config *config
	doubt  doubt
	// memberships are keyed by target group ARN.
	memberships map[string]membership
}

// membership is what is known of a target group's targets. Its slices and maps are replaced, never changed.
type membership struct {
	known     bool
	targets   []target
	addresses []netip.AddrPort
	// guards gives the security group that must admit each target, or "" if none was found.
	guards map[model.Target]string
	// need is nil until it is known.
	need need
}

func (s *balancerState) cached() *config {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.config
}

func (s *balancerState) store(c *config) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.config = c
	if len(s.memberships) > len(c.groups) {
		present := map[string]bool{}
		for _, g := range c.groups {
			present[g.arn] = true
		}
		maps.DeleteFunc(s.memberships, func(arn string, _ membership) bool { return !present[arn] })
	}
}

func (s *balancerState) raise(level doubt) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.doubt = max(s.doubt, level)
}

// takeDoubt clears the doubt before a read begins, so that any raised meanwhile outlasts the read.
func (s *balancerState) takeDoubt() doubt {
	s.mu.Lock()
	defer s.mu.Unlock()
	level := s.doubt
	s.doubt = certain
	return level
}

func (s *balancerState) forget() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.doubt = forgotten
	clear(s.memberships)
}

func (s *balancerState) membership(arn string) membership {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.memberships[arn]
}

func (s *balancerState) setMembership(arn string, m membership) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.memberships[arn] = m
}

// knownTargets returns, by group name, the addresses of the groups whose targets are known.
func (s *balancerState) knownTargets(c *config) map[string][]netip.AddrPort {
	s.mu.Lock()
	defer s.mu.Unlock()
	targets := make(map[string][]netip.AddrPort, len(c.groups))
	for _, g := range c.groups {
		if m := s.memberships[g.arn]; m.known {
			targets[g.name] = m.addresses
		}
	}
	return targets
}

// addNeeds adds what the balancer's targets must admit, and reports whether that is all known.
func (s *balancerState) addNeeds(total need) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, g := range s.config.groups {
		m := s.memberships[g.arn]
		if m.need == nil && s.config.usesBack() {
			return false
		}
		total.addAll(m.need)
	}
	return true
}

func (s *balancerState) dropNeeds() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for arn, m := range s.memberships {
		m.need = nil
		s.memberships[arn] = m
	}
}
