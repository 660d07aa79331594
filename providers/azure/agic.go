package azure

import (
	"regexp"
	"slices"
	"strings"

	"github.com/loadline-io/loadline/model"
)

func isAGICTag(name string) bool {
	return strings.EqualFold(name, "managed-by-k8s-ingress") || strings.EqualFold(name, "ingress-for-aks-cluster-id")
}

const (
	agicSite = `([0-9a-f]{32}|(.+-)?\d+(-privateip)?)`
	// AGIC cuts a name of over 80 characters to 47, and adds a hash.
	agicNameLength, agicCutLength = 80, 47
)

func agicPattern(pattern string) *regexp.Regexp {
	return regexp.MustCompile(`^([a-z0-9-]{0,47}(` + pattern + `)|.{47}-[0-9a-f]{32})$`)
}

// agicNames match the names of AGIC's children in lower case, in its old and new schemes, after any prefix.
var agicNames = map[kind]*regexp.Regexp{
	listenerKind: agicPattern(`fl-` + agicSite),
	ruleKind:     agicPattern(`rr-` + agicSite),
	pathMapKind:  agicPattern(`url-` + agicSite),
	redirectKind: agicPattern(`sslr-[a-z0-9-]*fl-` + agicSite),
	poolKind:     agicPattern(`pool-.+-.+-.+-bp-\d+|defaultaddresspool`),
	settingsKind: agicPattern(`bp-.+-.+-.+-\d+-.+|defaulthttpsetting`),
	probeKind:    agicPattern(`pb-.+-.+-.+-.+|defaultprobe(-https?)?`),
	portKind:     agicPattern(`fp-\d+`),
	rewriteKind:  regexp.MustCompile(`^crd-.+-.+$`),
}

// agicChildren returns what a take-over would remove. It is empty if none is needed.
func (c *config) agicChildren(w *wish) map[key]bool {
	if c.doc == nil || w.leaving || !c.showsAGIC() {
		return nil
	}
	// AGIC names the certificate of a Secret as anyone might name an installed one, which could
	// not be brought back. So only those go that we have the Secret of.
	var secrets []string
	stays := map[key]bool{}
	for _, listener := range w.balancer.Listeners {
		for _, certificate := range listener.Certificates {
			if certificate.Secret != nil {
				secrets = append(secrets, "cert-"+certificate.Owner.Namespace+"-"+certificate.Secret.Name)
			} else {
				stays[keyOf(certificateKind, certificate.ID)] = true
			}
		}
	}
	for _, n := range w.needs {
		if n.installed {
			stays[n.link.key()] = true
		}
	}
	isAGICs := func(k key) bool {
		fromSecret := k.kind == certificateKind && slices.ContainsFunc(secrets, func(name string) bool { return strings.HasSuffix(k.name, name) })
		return (fromSecret || hasAGICName(k)) && !stays[k] && !c.neighbours[k] && !c.ours[k]
	}
	// A listener and its rule stay or go together, and a redirect that stays may hold on to another listener.
	var kept map[key]bool
	for settled := false; !settled; {
		kept, settled = c.doc.reach(func(part *child) bool { return !isAGICs(part.key) && !c.ours[part.key] }), true
		for _, f := range c.fronts {
			if f.rule != nil && isAGICs(f.rule.key) && (kept[f.listener.key] || c.isProhibited(f, w.balancer.Prohibited)) {
				stays[f.rule.key], settled = true, false
			}
		}
	}
	agic := map[key]bool{}
	for _, part := range c.doc.children {
		if !kept[part.key] && isAGICs(part.key) {
			agic[part.key] = true
		}
	}
	return agic
}

func hasAGICName(k key) bool {
	return agicNames[k.kind] != nil && agicNames[k.kind].MatchString(k.name)
}

// showsAGIC trusts names alone only where no install has written, since ours look like AGIC's old ones.
func (c *config) showsAGIC() bool {
	recorded := false
	for name := range c.doc.tags {
		if isAGICTag(name) {
			return true
		}
		recorded = recorded || headOf(name) != ""
	}
	return !recorded && slices.ContainsFunc(c.fronts, func(f front) bool {
		return f.rule != nil && hasAGICName(f.rule.key) && hasAGICName(f.listener.key)
	})
}

func (c *config) isProhibited(f front, targets []model.ProhibitedTarget) bool {
	return slices.ContainsFunc(targets, func(target model.ProhibitedTarget) bool {
		if target.Host != "" && !slices.Contains(f.hosts, target.Host) {
			return false
		}
		for _, branch := range c.doc.branches(f) {
			for _, pattern := range branch.Properties.Paths {
				stem := strings.ToLower(strings.TrimSuffix(pattern, "*"))
				if slices.ContainsFunc(target.Paths, func(path string) bool { return model.Path{Type: model.PrefixPath, Value: path}.Matches(stem) }) {
					return true
				}
			}
		}
		return len(target.Paths) == 0 || slices.Contains(target.Paths, "/")
	})
}

// isAGICPoolOf reports whether AGIC would give a backend's pool this name, after any prefix.
func isAGICPoolOf(pool string, backend model.Backend) bool {
	prefix, _, _ := strings.Cut(pool, "pool-")
	return slices.ContainsFunc([]string{itoa(backend.Key.Port), backend.PortName}, func(port string) bool {
		name := "pool-" + backend.Key.Owner.Namespace + "-" + backend.Key.Service + "-" + port + "-bp-" + itoa(targetPortOf(backend))
		if whole := prefix + name; len(whole) > agicNameLength && pool == whole[:agicCutLength]+"-"+agicHash(whole) {
			return true
		}
		return strings.HasSuffix(pool, name)
	})
}
