package inspect_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/loadline-io/loadline/internal/inspect"
	"github.com/loadline-io/loadline/internal/plan"
	"github.com/loadline-io/loadline/model"
	"github.com/loadline-io/loadline/providers"
	"github.com/loadline-io/loadline/providers/local"
	f "github.com/loadline-io/loadline/test/fixture"
)

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// randomApp has a Service of its own for each route, so that an answer tells the route.
func randomApp(random *rand.Rand, name, version string) objectList {
	var objects objectList
	options := []f.Option{inWeb, f.Native("order", oneOf(random, "0", "0", "1"))}
	for i := range 1 + random.IntN(3) {
		service := fmt.Sprint(name, version, i)
		objects = append(objects, f.Service("a/"+service))
		options = append(options, oneOf(random, f.Prefix, f.Exact)(
			oneOf(random, "", "*.example.com", "a.example.com", "b.example.com"), oneOf(random, "/", "/a", "/a/b", "/c"), service))
	}
	return append(objects, app(name, options...))
}

func TestEveryChangeOfRouteHasAURL(t *testing.T) {
	renderers := map[model.Provider]providers.Renderer{model.Local: local.NewRenderer()}
	options := plan.Options{Install: reviewInstall, Provider: model.Local, IngressClass: "loadline"}
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		var base, head objectList
		for _, name := range []string{"x", "y", "z"} {
			old := randomApp(random, name, "old")
			base, head = append(base, old...), append(head, oneOf(random, old, randomApp(random, name, "new"))...)
		}
		var encoded bytes.Buffer
		var view struct {
			Changes struct {
				URLs []struct{ Before, After struct{ Answer string } }
			}
		}
		if err := compareSets(t, model.Local, manifestsOf(base), manifestsOf(head)).WriteJSON(&encoded); err != nil {
			t.Fatal(err)
		}
		if err := json.Unmarshal(encoded.Bytes(), &view); err != nil {
			t.Fatal(err)
		}
		listed := map[[2]string]bool{}
		for _, change := range view.Changes.URLs {
			listed[[2]string{change.Before.Answer, change.After.Answer}] = true
		}

		before := plan.Offline(base, options, renderers)
		after := plan.After(before, head, nil, options, renderers)
		for _, host := range []string{"other.test", "a.example.com", "b.example.com", "c.example.com"} {
			for _, path := range []string{"/", "/q", "/a", "/a/q", "/a/b", "/a/b/q", "/c", "/c/q"} {
				request := f.Request("http://" + host + path)
				was, now := inspect.DescribeAnswer(before.Balancers[0].Config.Route(request)), inspect.DescribeAnswer(after.Balancers[0].Config.Route(request))
				if was != now && !listed[[2]string{was, now}] {
					t.Errorf("seed %d: %s%s goes from %s to %s, and no URL says so", seed, host, path, was, now)
				}
			}
		}
	}
}
