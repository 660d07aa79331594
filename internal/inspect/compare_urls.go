package inspect

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/loadline-io/loadline/internal/plan"
	"github.com/loadline-io/loadline/internal/witness"
	"github.com/loadline-io/loadline/model"
	"github.com/loadline-io/loadline/providers"
)

// urlChange is a request that stands for all that the same two rules answer.
type urlChange struct {
	sampleRequest
	Before urlAnswer `json:"before"`
	After  urlAnswer `json:"after"`
}

// sampleRequest has the parts that `loadline route` takes.
type sampleRequest struct {
	Method   string   `json:"method,omitempty"`
	URL      string   `json:"url"`
	Headers  []string `json:"headers,omitempty"`
	SourceIP string   `json:"sourceIP,omitempty"`
	Private  bool     `json:"private,omitempty"`
}

type urlAnswer struct {
	Answer   string `json:"answer"`
	Balancer string `json:"balancer,omitempty"`
	Object   string `json:"object,omitempty"`
}

// sideAnswer is what one side does with a request. The balancer is nil if it reaches none.
type sideAnswer struct {
	providers.Answer
	balancer *plan.Balancer
	public   bool
}

// rulePair tells the changes apart that are worth a line each.
type rulePair struct {
	port model.Port
	host string
	// before and after each hold a balancer and its rule.
	before, after [2]string
}

// urlSurvey asks both sides the requests that either side's routes suggest.
type urlSurvey struct {
	*Comparison
	wasPublic map[string]bool
	seen      map[rulePair]bool
}

func (c *Comparison) compareURLs() {
	survey := urlSurvey{Comparison: c, wasPublic: c.base.publicServices(), seen: map[rulePair]bool{}}
	settings := len(c.changes.Exposure)
	// A route's own requests come first, so that each change is shown by its plainest.
	var visits []listenerVisit
	for _, sides := range [][2]*side{{c.head, c.base}, {c.base, c.head}} {
		for i := range sides[0].Balancers {
			balancer := &sides[0].Balancers[i]
			for _, listener := range balancer.Listeners {
				visit := listenerVisit{here: sides[0], there: sides[1], balancer: balancer, port: listener.Port}
				visit.met = survey.askOwn(visit)
				visits = append(visits, visit)
			}
		}
	}
	for _, visit := range visits {
		survey.askOverlaps(visit)
	}
	slices.SortStableFunc(c.changes.URLs, func(a, b urlChange) int { return a.compare(&b.sampleRequest) })
	slices.SortStableFunc(c.changes.Exposure[settings:], func(a, b widening) int { return a.compare(b.sampleRequest) })
}

// listenerVisit is a listener on one side.
type listenerVisit struct {
	here, there *side
	balancer    *plan.Balancer
	port        model.Port
	// met holds, for each route, the balancers on the other side that its requests go to.
	met [][]*plan.Balancer
}

func (s urlSurvey) askOwn(v listenerVisit) (met [][]*plan.Balancer) {
	routes := v.here.orders[listenerKey{v.balancer.Name, v.port}].routes
	met = make([][]*plan.Balancer, len(routes))
	for i := range routes {
		for _, request := range witness.Of(&routes[i], v.port) {
			if other := s.ask(v, routes[i].Owner, request); other != nil && !slices.Contains(met[i], other) {
				met[i] = append(met[i], other)
			}
		}
	}
	return met
}

// askOverlaps finds where a route takes over a part of another, as a new host's "/" takes "/admin" from a route for any host.
func (s urlSurvey) askOverlaps(v listenerVisit) {
	ours := v.here.orders[listenerKey{v.balancer.Name, v.port}]
	twin := v.there.orders[listenerKey{v.balancer.Name, v.port}]
	placesThere, placesHere := ours.placesIn(twin), twin.placesIn(ours)
	for i := range ours.routes {
		for _, other := range v.met[i] {
			theirs := v.there.orders[listenerKey{other.Name, v.port}].routes
			kept := other.Name == v.balancer.Name && placesThere[i] >= 0
			for j := range theirs {
				// Two routes that are on both sides, in the same order, cannot have changed places.
				if kept && placesHere[j] >= 0 && (i < placesHere[j]) == (placesThere[i] < j) {
					continue
				}
				for _, request := range witness.Shared(&ours.routes[i], &theirs[j], v.port) {
					if namers := v.here.naming(request.Host); len(namers) == 0 || namers[v.balancer.Name] != nil {
						s.ask(v, ours.routes[i].Owner, request)
					}
				}
			}
		}
	}
}

// ask returns the balancer that it asked on the other side.
func (s urlSurvey) ask(v listenerVisit, owner model.Ref, request model.Request) *plan.Balancer {
	other := v.there.counterpart(v.here, v.balancer, owner, request.Host)
	crossing := request
	if other != nil && other.Provider != v.balancer.Provider {
		crossing.Private = onlyPrivate(other.Balancer, request.Host)
	}
	before, after := answerOn(other, crossing), answerOn(v.balancer, request)
	if v.here == s.base {
		before, after = after, before
	}
	if !s.frozen[before.Owner] && (before.routed() || after.routed()) {
		s.judge(request, before, after)
	}
	return other
}

func answerOn(balancer *plan.Balancer, request model.Request) sideAnswer {
	if balancer == nil {
		return sideAnswer{}
	}
	return sideAnswer{Answer: balancer.Config.Route(request), balancer: balancer, public: facesInternet(balancer, request.Private)}
}

func (s urlSurvey) judge(request model.Request, before, after sideAnswer) {
	was, now := before.view(), after.view()
	if was.Answer == now.Answer && !before.Owner.IsZero() && !after.Owner.IsZero() && (before.Body != after.Body || before.ContentType != after.ContentType) {
		now.Answer += " with another body"
	}
	kind, widens := s.widens(request, before, after)
	pair := rulePair{port: portOf(request), host: request.Host, before: [2]string{was.Balancer, before.Rule}, after: [2]string{now.Balancer, after.Rule}}
	if was.Answer == now.Answer && !widens || s.seen[pair] {
		return
	}
	s.seen[pair] = true
	sample := sampleOf(request)
	if was.Answer != now.Answer {
		s.changes.URLs = append(s.changes.URLs, urlChange{sampleRequest: sample, Before: was, After: now})
	}
	if widens {
		s.changes.Exposure = append(s.changes.Exposure, widening{
			Kind: kind, Balancer: now.Balancer, Object: now.Object, sampleRequest: &sample, Before: was.Answer, After: now.Answer,
		})
	}
}

func (s urlSurvey) widens(request model.Request, before, after sideAnswer) (wideningKind, bool) {
	secures := func(a sideAnswer) bool { return strings.HasPrefix(a.Location, "https://") }
	if request.Protocol == model.HTTP && secures(before) && !secures(after) && after.routed() && after.Status < http.StatusBadRequest {
		return droppedRedirect, true
	}
	// Whether it is dropped or exchanged, and whoever can reach the balancer.
	if auth := before.Authentication; auth.Enforced() && !auth.TrustsAs(after.Authentication) && after.routed() && after.Status < http.StatusBadRequest {
		return otherAuthentication, true
	}
	wasOpen := before.public && len(before.Backends) > 0
	nameOf := func(share providers.Share) string { return cmp.Or(share.External, share.Backend.String()) }
	return newlyReachable, after.public && slices.ContainsFunc(after.Backends, func(share providers.Share) bool {
		reached := slices.ContainsFunc(before.Backends, func(was providers.Share) bool { return was.Weight > 0 && nameOf(was) == nameOf(share) })
		return share.Weight > 0 && (!wasOpen || !reached && !s.wasPublic[nameOf(share)])
	})
}

// routed is false for the ways to have no route: no balancer, no listener, or no rule.
func (a sideAnswer) routed() bool { return !a.Owner.IsZero() || a.Location != "" }

func (a sideAnswer) view() urlAnswer {
	if a.balancer == nil {
		return urlAnswer{Answer: "no balancer"}
	}
	return urlAnswer{Answer: DescribeAnswer(a.Answer), Balancer: a.balancer.Name, Object: a.Owner.String()}
}

func sampleOf(request model.Request) sampleRequest {
	sample := sampleRequest{Method: request.Method, URL: urlOf(request), Private: request.Private}
	for name, values := range request.Header {
		for _, value := range values {
			sample.Headers = append(sample.Headers, name+": "+value)
		}
	}
	slices.Sort(sample.Headers)
	if request.Source.IsValid() {
		sample.SourceIP = request.Source.String()
	}
	return sample
}

// compare orders by host and path, so that a URL's two schemes stand together.
func (r *sampleRequest) compare(other *sampleRequest) int {
	_, place, _ := strings.Cut(r.URL, "://")
	_, otherPlace, _ := strings.Cut(other.URL, "://")
	return cmp.Or(strings.Compare(place, otherPlace), strings.Compare(r.URL, other.URL))
}
