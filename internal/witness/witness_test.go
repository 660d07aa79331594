package witness

import (
	"fmt"
	"net/netip"
	"slices"
	"testing"

	"github.com/loadline-io/loadline/model"
)

var port = model.Port{Number: 80, Protocol: model.HTTP}

func route(hostType model.HostType, host string, pathType model.PathType, path string) *model.Route {
	r := &model.Route{Paths: []model.Path{{Type: pathType, Value: path}}}
	if host != "" {
		r.Hosts = []model.Host{{Type: hostType, Value: host}}
	}
	return r
}

func TestARouteTakesItsWitnesses(t *testing.T) {
	for want, r := range map[string]*model.Route{
		"[any.example/ any.example/any]":                 route("", "", model.PatternPath, ""),
		"[any.a.example/api any.a.example/api/any]":      route(model.WildcardHost, "*.a.example", model.PrefixPath, "/api"),
		"[any.a.example/x.png any.any.a.example/x.png]":  route(model.GlobHost, "*.a.example", model.PatternPath, "/?.png"),
		"[eu-11.a.example/v1/x us-11.a.example/v1/x]":    route(model.RegexHost, `^(EU|us)-\d{2}\.a\.example$`, model.RegexPath, `^/v[0-9]+/[^/]+$`),
		"[a.example/old/x a.example/old/ a.example/old]": route(model.ExactHost, "a.example", model.RegexPath, `(?i)^/old(/.*)?$`),
		"[a.example/caf%C3%A9 a.example/caf%C3%A9/any]":  route(model.ExactHost, "a.example", model.PrefixPath, "/caf%C3%A9"),
	} {
		var got []string
		for _, request := range Of(r, port) {
			if got = append(got, request.Host+request.Path); !r.Matches(request) {
				t.Errorf("%v does not take %v", r, request)
			}
		}
		if fmt.Sprint(got) != want {
			t.Errorf("got %v, want %s", got, want)
		}
	}
}

func TestEachValueOfAConditionIsTried(t *testing.T) {
	r := route(model.ExactHost, "a.example", model.ExactPath, "/")
	r.Conditions = model.Conditions{
		Methods: []string{"PUT", "POST"}, Sources: []netip.Prefix{netip.MustParsePrefix("10.0.0.0/15")},
		Headers: []model.HeaderCondition{{Name: "X-Beta", Globs: []string{"on", "yes*"}}},
		Queries: []model.QueryCondition{{Pairs: []model.QueryPair{{Key: "v", Value: "2"}}}, {Pairs: []model.QueryPair{{Value: "a b"}}}},
	}
	var got []string
	for _, request := range Of(r, port) {
		if got = append(got, fmt.Sprint(request.Method, " ", request.Source, " ", request.Header.Get("X-Beta"))); !r.Matches(request) {
			t.Errorf("the route does not take %v", request)
		}
	}
	if want := []string{"PUT 10.0.0.0 on", "POST 10.0.0.0 on", "PUT 10.1.255.255 on", "PUT 10.0.0.0 yesany"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestSharedCrossesHostsPathsAndConditions(t *testing.T) {
	site, admin := route(model.ExactHost, "a.example", model.PrefixPath, "/"), route("", "", model.ExactPath, "/admin")
	admin.Conditions.Methods = []string{"POST"}
	got := Shared(site, admin, port)
	if len(got) == 0 || got[0].Method+" "+got[0].Host+got[0].Path != "POST a.example/admin" {
		t.Errorf("got %v, want POST a.example/admin", got)
	}
	if got := Shared(site, route(model.WildcardHost, "*.a.example", model.PrefixPath, "/"), port); len(got) > 0 {
		t.Errorf("routes with no host in common share %v", got)
	}
}
