package azure

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/loadline-io/loadline/model"
	"github.com/loadline-io/loadline/providers"
)

const (
	takeOverFlag = "--azure-take-over="
	// otherHost stands for every host that no listener names.
	otherHost = "any-other-host.invalid"
)

// PreviewAdoption implements providers.Adopter.
func (r renderer) PreviewAdoption(observed, wanted providers.Config) providers.Adoption {
	live, w := configOf(observed), configOf(wanted).wish
	if w == nil {
		w = r.newWish(model.Balancer{ID: live.id}, &facts{live: live})
	}
	next, _ := build(live, w, w.balancer.MayChange) // Render has reported the findings
	return adoptionOf(live, next, w)
}

func adoptionOf(live, next *config, w *wish) providers.Adoption {
	agic := live.agicChildren(w)
	if len(agic) == 0 {
		return providers.Adoption{}
	}
	adoption := providers.Adoption{Needed: true}
	for _, c := range live.doc.children {
		if name := string(c.key.kind) + "/" + c.name; agic[c.key] {
			adoption.Removed = append(adoption.Removed, name)
		} else if !live.ours[c.key] {
			adoption.Kept = append(adoption.Kept, name)
		}
	}
	slices.Sort(adoption.Removed)
	slices.Sort(adoption.Kept)

	sum := sha256.New()
	fmt.Fprintln(sum, strings.ToLower(w.gateway))
	for _, request := range samples(live, next) {
		before, after := answerOf(live, request), answerOf(next, request)
		if before.text == after.text || before.reaches(after, w.balancer) {
			continue
		}
		url := baseURL(model.Port{Number: request.Port, Protocol: request.Protocol}, request.Host) + request.Path
		if request.Private {
			url += " (private)"
		}
		adoption.Changes = append(adoption.Changes, providers.ChangedURL{URL: url, Before: before.text, After: after.text})
		fmt.Fprintf(sum, "%q %q %q\n", url, before.text, after.text)
	}
	adoption.Consent = fmt.Sprintf("%s%x", takeOverFlag, sum.Sum(nil)[:8])
	return adoption
}

// samples has a request on each side of every boundary that a host or path of either gateway draws.
func samples(sides ...*config) []model.Request {
	sites := map[siteKey]bool{}
	for _, side := range sides {
		for _, f := range side.fronts {
			for _, host := range f.hosts {
				if f.rule != nil && host != placeholderHost {
					sites[siteKey{cmp.Or(strings.NewReplacer("*", "any", "?", "x").Replace(host), otherHost), f.port}] = true
				}
			}
		}
	}
	var requests []model.Request
	for _, site := range slices.SortedFunc(maps.Keys(sites), siteKey.compare) {
		paths := map[string]bool{"/": true, "/any-other-path": true}
		for _, side := range sides {
			f, _ := side.frontFor(site.port, site.host)
			for _, branch := range side.doc.branches(f) {
				for _, pattern := range branch.Properties.Paths {
					if stem := strings.ToLower(strings.TrimSuffix(strings.TrimSuffix(pattern, "*"), "/")); stem != "" {
						paths[stem], paths[stem+"/"], paths[stem+"/x"], paths[stem+"x"] = true, true, true, true
					}
				}
			}
		}
		for _, path := range slices.Sorted(maps.Keys(paths)) {
			requests = append(requests, model.Request{Protocol: site.port.Protocol, Port: site.port.Number, Private: site.port.Private, Host: site.host, Path: path})
		}
	}
	return requests
}

// outcome is an answer in words that do not change as pods come and go, so that consent stays good.
type outcome struct {
	text    string
	backend model.BackendKey
	pool    *child
	port    int32
}

func answerOf(c *config, request model.Request) outcome {
	answer, to := c.trace(request)
	o := outcome{pool: c.doc.index[to.Pool.key()], port: specAt[settingsSpec](c.doc, to.Settings).Port, backend: c.backends[to.Settings.key()].BackendKey}
	switch {
	case answer.Refused:
		o.text = "connection refused"
	case answer.Location != "":
		o.text = fmt.Sprintf("%d to %s", answer.Status, answer.Location)
	case o.backend != model.BackendKey{}:
		o.text = o.backend.String()
	case len(answer.Backends) > 0:
		o.text = "pool " + o.pool.name
	default:
		o.text = strconv.Itoa(answer.Status)
	}
	return o
}

// reaches reports whether AGIC's pool stands for the Service port that ours does.
func (o outcome) reaches(ours outcome, balancer model.Balancer) bool {
	backend, found := balancer.Backend(ours.backend)
	if !found || o.pool == nil {
		return false
	}
	theirs := o.pool.spec.(*poolSpec)
	return isAGICPoolOf(o.pool.name, backend) ||
		o.port == ours.port && len(theirs.Addresses) > 0 && sameAddresses(theirs, poolSpecOf(backend.Targets, ours.port))
}

func itoa(n int32) string { return strconv.Itoa(int(n)) }
