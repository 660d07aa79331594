package cilium

import (
	"maps"
	"slices"

	"github.com/loadline-io/loadline/providers"
	"github.com/loadline-io/loadline/providers/internal/kubeset"
)

// Applied returns what a cluster would hold after the steps from live to want.
func Applied(r providers.Renderer, live, want providers.Config) providers.Config {
	held := map[kubeset.Key]kubeset.Object{}
	for _, object := range live.(*config).objects {
		held[object.Key()] = object
	}
	for _, given := range r.Diff(live, want) {
		if step := given.(kubeset.Step); step.About.Verb == providers.Delete {
			delete(held, step.Object.Key())
		} else {
			held[step.Object.Key()] = step.Object
		}
	}
	return newConfig(live.(*config).id, slices.Collect(maps.Values(held)))
}
