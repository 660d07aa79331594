package azure

import (
	"cmp"
	"strings"

	"github.com/loadline-io/loadline/model"
)

// everyPath is the gateway's pattern for a catch-all.
const everyPath = "/*"

func canonicalPath(path model.Path) model.Path {
	path.Value = strings.ToLower(path.Value)
	switch {
	case path.Type != model.PatternPath || path.Value == "":
	case path.Value == everyPath || path.Value == "/":
		return model.AnyPath()
	case !strings.Contains(path.Value, "*"):
		path.Type = model.ExactPath
	}
	return path
}

// patternsOf spells a path as the gateway does.
func patternsOf(path model.Path) []string {
	switch {
	case path.Value == "" || path.Value == "/":
		return []string{everyPath}
	case path.Type == model.PrefixPath:
		return []string{path.Value, path.Value + "/*"}
	}
	return []string{path.Value}
}

func takesEveryPath(route model.Route) bool { return patternsOf(route.Paths[0])[0] == everyPath }

// pathCovers reports whether a pattern takes a path, or all that another pattern takes.
func pathCovers(pattern, path string) bool {
	if stem, open := strings.CutSuffix(pattern, "*"); open {
		return len(path) >= len(stem) && strings.EqualFold(path[:len(stem)], stem)
	}
	return strings.EqualFold(pattern, path)
}

// patternSet holds path patterns in lower case, each by its stem and whether a * follows that.
type patternSet map[pathPattern]bool

type pathPattern struct {
	stem string
	open bool
}

func (s patternSet) add(text string) {
	stem, open := strings.CutSuffix(strings.ToLower(text), "*")
	s[pathPattern{stem, open}] = true
}

// covers is pathCovers, for any pattern of the set.
func (s patternSet) covers(path string) bool {
	path = strings.ToLower(path)
	for end := range len(path) + 1 {
		if s[pathPattern{path[:end], true}] {
			return true
		}
	}
	return s[pathPattern{path, false}]
}

func hostOf(route model.Route) string {
	if len(route.Hosts) == 0 {
		return ""
	}
	return route.Hosts[0].Value
}

func isExact(host string) bool {
	return host != "" && !strings.Contains(host, "*") && !strings.Contains(host, "?")
}

// unmatchable stands for any text: only a * can take it.
var unmatchable = strings.Repeat("\x00", 8)

// hostCovers reports whether a pattern takes a host, or all that another pattern takes. An empty one takes all.
func hostCovers(pattern, host string) bool {
	return pattern == "" || host != "" && model.MatchGlob(pattern, strings.ReplaceAll(host, "*", unmatchable))
}

// hostsOverlap is false only if no host matches both.
func hostsOverlap(a, b string) bool {
	if a == "" || b == "" || isExact(a) || isExact(b) {
		return hostCovers(a, b) || hostCovers(b, a)
	}
	startA, startB := a[:strings.IndexAny(a, "*?")], b[:strings.IndexAny(b, "*?")]
	endA, endB := a[strings.LastIndexAny(a, "*?")+1:], b[strings.LastIndexAny(b, "*?")+1:]
	return (strings.HasPrefix(startA, startB) || strings.HasPrefix(startB, startA)) &&
		(strings.HasSuffix(endA, endB) || strings.HasSuffix(endB, endA))
}

// hostRank is 0 for an exact host, 1 for a wildcard and 2 for none.
func hostRank(host string) int {
	switch {
	case host == "":
		return 2
	case isExact(host):
		return 0
	}
	return 1
}

// compareHosts puts exact hosts first, then wildcards from the narrowest, then the empty host.
func compareHosts(a, b string) int {
	rank := hostRank(a)
	if other := hostRank(b); rank != other || rank == 0 {
		return cmp.Or(cmp.Compare(rank, other), strings.Compare(a, b))
	}
	starsA, starsB := strings.Count(a, "*"), strings.Count(b, "*")
	return cmp.Or(cmp.Compare(len(b)-starsB, len(a)-starsA), cmp.Compare(starsA, starsB),
		cmp.Compare(strings.Count(a, "?"), strings.Count(b, "?")), strings.Compare(a, b))
}
