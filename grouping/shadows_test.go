package grouping

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/loadline-io/loadline/model"
)

func TestTheIndexOffersEveryRouteThatCoversAnother(t *testing.T) {
	hosts := []model.Host{
		{Type: model.ExactHost, Value: "a.example.com"},
		{Type: model.ExactHost, Value: "b.example.com"},
		{Type: model.WildcardHost, Value: "*.example.com"},
		{Type: model.GlobHost, Value: "a.*"},
	}
	var paths []model.Path
	for _, value := range []string{"/", "/a", "/a/", "/a/b", "/ab", "/a/*", "/a*", "/*", "/a//b", "/a/.*"} {
		for _, kind := range []model.PathType{model.ExactPath, model.PrefixPath, model.PatternPath, model.WholeRegexPath} {
			paths = append(paths, model.Path{Type: kind, Value: value})
		}
	}
	random, capabilities := rand.New(rand.NewPCG(1, 2)), model.Capabilities{PatternCharacters: "*?", CanonicalPath: model.CanonicalGlobPath}
	var entries []entry
	index, covered := coverIndex{}, 0
	for i := range 400 {
		route := &model.Route{}
		for range random.IntN(3) {
			route.Hosts = append(route.Hosts, hosts[random.IntN(len(hosts))])
		}
		for range 1 + random.IntN(2) {
			route.Paths = append(route.Paths, paths[random.IntN(len(paths))])
		}
		e := newEntry(route, nil, i, capabilities)
		candidates := index.candidatesFor(&e)
		for j := range entries {
			if !e.coveredBy(&entries[j]) {
				continue
			}
			if covered++; !slices.Contains(candidates, j) {
				t.Fatalf("%v %v is covered by %v %v, which the index misses", e.Hosts, e.Paths, entries[j].Hosts, entries[j].Paths)
			}
		}
		index.add(&e, i)
		entries = append(entries, e)
	}
	if covered < 1000 {
		t.Errorf("only %d routes were covered, which tests too little", covered)
	}
}
