package grouping

import (
	"reflect"
	"slices"
	"strings"

	"github.com/loadline-io/loadline/model"
)

// shadowed warns of routes that no request can reach.
func shadowed(ordered []entry) (findings []model.Finding) {
	earlier := make(coverIndex, len(ordered))
	for i := range ordered {
		e, first := &ordered[i], i
		for _, j := range earlier.candidatesFor(e) {
			if j < first && e.coveredBy(&ordered[j]) {
				first = j
			}
		}
		if e.Conditions.IsZero() {
			earlier.add(e, i)
		}
		// A redirect listed ahead of the real backend is the usual way to force HTTPS.
		if by := ordered[first]; first < i && by.Action.Redirect == nil && !reflect.DeepEqual(by.Action, e.Action) {
			findings = append(findings, model.Warn(e.Owner, model.RouteShadowed, e.Field,
				"it is never reached: %s (%s, %s) comes first and takes all its requests; narrow that route, or give this one a lower order",
				describe(*by.Route), by.Owner, by.Field))
		}
	}
	return findings
}

// coverIndex finds the few routes that might cover another, by their places in the order.
type coverIndex map[coverKey][]int

// coverKey has no host for a route that takes more than those that it names.
type coverKey struct {
	host model.Host
	path model.Path
}

func (x coverIndex) add(e *entry, place int) {
	hosts := e.Hosts
	if len(hosts) == 0 || e.IsWide() {
		hosts = []model.Host{{}}
	}
	for _, host := range hosts {
		for i, path := range e.Paths {
			x[coverKey{host, path}] = append(x[coverKey{host, path}], place)
			if prefix := (model.Path{Type: e.stems[i].kind, Value: e.stems[i].text}); prefix.Type == model.PrefixPath && prefix != path {
				x[coverKey{host, prefix}] = append(x[coverKey{host, prefix}], place)
			}
		}
	}
}

// candidatesFor goes by a route's first host and path: the same path, or a prefix of it.
func (x coverIndex) candidatesFor(e *entry) (places []int) {
	text := e.stems[0].text
	for _, host := range append(slices.Clip(e.Hosts[:min(1, len(e.Hosts))]), model.Host{}) {
		places = append(append(places, x[coverKey{host, e.Paths[0]}]...), x[coverKey{host, model.AnyPath()}]...)
		for end := len(text); end > 0; end = strings.LastIndex(text[:end], "/") {
			places = append(places, x[coverKey{host, model.Path{Type: model.PrefixPath, Value: text[:end]}}]...)
		}
	}
	return places
}

// coveredBy is true only if the other route takes every request that this one would.
func (e entry) coveredBy(other *entry) bool {
	if !other.Conditions.IsZero() || len(other.Hosts) > 0 && len(e.Hosts) == 0 {
		return false
	}
	for _, host := range e.Hosts {
		if !slices.Contains(other.Hosts, host) && len(other.Hosts) > 0 && (host.Type != model.ExactHost || !other.MatchesHost(host.Value)) {
			return false
		}
	}
	for i, s := range e.stems {
		covers := func(o stem) bool {
			whole := s.kind == model.ExactPath || s.kind == model.PrefixPath
			return o.kind == model.PrefixPath && o.admits(s) && (whole || o.text == "/" || len(s.text) > len(o.text))
		}
		if !slices.Contains(other.Paths, e.Paths[i]) && !slices.ContainsFunc(other.stems, covers) {
			return false
		}
	}
	return true
}
