package hitless

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"

	networkingv1 "k8s.io/api/networking/v1"

	"github.com/loadline-io/loadline/model"
	f "github.com/loadline-io/loadline/test/fixture"
)

const (
	namespace  = "shop/"
	secretName = "tls"
	canary     = "canary"
	otherPort  = 8080
	mostSites  = 4
)

var (
	services = []string{"one", "two", "three", canary}
	hosts    = []string{"a.example.com", "a.example.com", "b.example.com", "*.example.com", ""}
	paths    = []string{"/", "/a", "/a/b", "/c"}
	replies  = []string{
		`{"type":"fixed-response","fixedResponseConfig":{"contentType":"text/plain","statusCode":"403"}}`,
		`{"type":"redirect","redirectConfig":{"host":"moved.example.net","statusCode":"HTTP_302"}}`,
	}
	conditions = []string{
		`[{"field":"http-request-method","httpRequestMethodConfig":{"values":["POST"]}}]`,
		`[{"field":"http-header","httpHeaderConfig":{"httpHeaderName":"X-Beta","values":["yes"]}}]`,
	}
)

// sampleRequests has one request for each way in which the routes above can tell requests apart.
func sampleRequests() (requests []model.Request) {
	for _, origin := range []string{"http://%s", "https://%s", "http://%s:8080", "https://%s:8080"} {
		for _, host := range []string{"a.example.com", "b.example.com", "c.example.com", "x.y.example.com", "other.net"} {
			for _, path := range []string{"/", "/a", "/ab", "/a/b", "/a/b/c", "/a/c", "/c", "/c/d", "/d"} {
				url := fmt.Sprintf(origin, host) + path
				post := f.Request(url)
				post.Method = http.MethodPost
				requests = append(requests, f.Request(url), f.Request(url, "X-Beta: yes"), post)
			}
		}
	}
	return append(requests, f.Request("http://n0.example.org/"))
}

// editor makes random edits to the Ingresses of one group.
type editor struct {
	*rand.Rand
	sites []site
	made  int
}

func pick[T any](e *editor, choices ...T) T { return choices[e.IntN(len(choices))] }

// edit changes one Ingress, or at times two, as when edits arrive together.
func (e *editor) edit() {
	for range pick(e, 1, 1, 1, 2) {
		switch n := e.IntN(8); {
		case len(e.sites) == 0 || n == 0 && len(e.sites) < mostSites:
			e.add()
		case n == 1:
			i := e.IntN(len(e.sites))
			e.sites = slices.Delete(e.sites, i, i+1)
		default:
			s := &e.sites[e.IntN(len(e.sites))]
			for range pick(e, 1, 1, 2, 3) {
				e.change(s)
			}
		}
	}
}

func (e *editor) add() {
	e.made++
	s := site{name: fmt.Sprint(pick(e, "app", "web"), e.made), born: e.made, routes: []route{e.route()}}
	for range e.IntN(6) {
		e.change(&s)
	}
	e.sites = append(e.sites, s)
}

func (e *editor) route() route {
	r := route{host: pick(e, hosts...), service: pick(e, services[:3]...)}
	r.path, r.pathType = pick(e, paths...), pick(e, networkingv1.PathTypePrefix, networkingv1.PathTypePrefix, networkingv1.PathTypeExact)
	if e.IntN(6) == 0 {
		r.path, r.pathType = pick(e, "/a*", "/a/*", "/*"), networkingv1.PathTypeImplementationSpecific
	}
	return r
}

func (e *editor) change(s *site) {
	i, other := e.IntN(len(s.routes)), e.route()
	r := &s.routes[i]
	pick(e,
		func() { s.routes = slices.Insert(s.routes, i, other) },
		func() { s.routes = append(s.routes, other) },
		func() {
			if len(s.routes) > 1 {
				s.routes = slices.Delete(s.routes, i, i+1)
			}
		},
		func() { r.host = other.host },
		func() { r.path, r.pathType = other.path, other.pathType },
		func() {
			if slices.Contains(paths, r.path) {
				r.pathType = pick(e, networkingv1.PathTypePrefix, networkingv1.PathTypeExact, networkingv1.PathTypeImplementationSpecific)
			}
		},
		func() { r.service, r.reply = other.service, "" },
		func() { r.weight = pick(e, 0, 3, 9) },
		func() { r.reply = pick(e, "", replies[0], replies[1]) },
		func() { r.condition = pick(e, "", conditions[0], conditions[1]) },
		func() { s.order = pick(e, -1, 0, 1) },
		func() { s.tls = !s.tls },
		func() { s.tls, s.redirect = true, !s.redirect },
		func() { s.port = otherPort - s.port },
		func() { s.healthPath = pick(e, "", "/healthz", "/ready") },
		func() { s.nodePorts = !s.nodePorts },
		func() { s.fallback = pick(e, "", other.service) },
	)()
}
