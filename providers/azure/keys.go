package azure

import "strings"

// kind is one of a gateway's collections of children, as ARM spells it.
type kind string

const (
	frontendKind       kind = "frontendIPConfigurations"
	portKind           kind = "frontendPorts"
	certificateKind    kind = "sslCertificates"
	profileKind        kind = "sslProfiles"
	rootKind           kind = "trustedRootCertificates"
	listenerKind       kind = "httpListeners"
	ruleKind           kind = "requestRoutingRules"
	pathMapKind        kind = "urlPathMaps"
	redirectKind       kind = "redirectConfigurations"
	rewriteKind        kind = "rewriteRuleSets"
	poolKind           kind = "backendAddressPools"
	settingsKind       kind = "backendHttpSettingsCollection"
	probeKind          kind = "probes"
	streamListenerKind kind = "listeners" // TCP and TLS: never ours, but they take ports and priorities
	streamRuleKind     kind = "routingRules"
)

type collection struct {
	kind    kind
	title   string
	newSpec func() any
}

var collections = []collection{
	{frontendKind, "FrontendIPConfiguration", newSpec[frontendSpec]},
	{portKind, "FrontendPort", newSpec[portSpec]},
	{certificateKind, "SslCertificate", newSpec[opaqueSpec]},
	{profileKind, "SslProfile", newSpec[opaqueSpec]},
	{rootKind, "TrustedRootCertificate", newSpec[opaqueSpec]},
	{listenerKind, "HttpListener", newSpec[listenerSpec]},
	{ruleKind, "RequestRoutingRule", newSpec[ruleSpec]},
	{pathMapKind, "UrlPathMap", newSpec[pathMapSpec]},
	{redirectKind, "RedirectConfiguration", newSpec[redirectSpec]},
	{rewriteKind, "RewriteRuleSet", newSpec[rewriteSpec]},
	{poolKind, "BackendAddressPool", newSpec[poolSpec]},
	{settingsKind, "BackendHttpSettings", newSpec[settingsSpec]},
	{probeKind, "Probe", newSpec[probeSpec]},
	{streamListenerKind, "Listener", newSpec[listenerSpec]},
	{streamRuleKind, "RoutingRule", newSpec[ruleSpec]},
}

func newSpec[T any]() any { return new(T) }

// key identifies a child. Its name is in lower case, since ARM ignores case.
type key struct {
	kind kind
	name string
}

func keyOf(kind kind, name string) key { return key{kind, strings.ToLower(name)} }

func (k key) String() string { return string(k.kind) + "/" + k.name }

// link refers to a child or to another resource. The zero link refers to nothing.
type link struct {
	ID string `json:"id"`
}

func linkTo(gateway string, kind kind, name string) link {
	return link{gateway + "/" + string(kind) + "/" + name}
}

// key is zero unless the link is to a child.
func (l link) key() key {
	slash := strings.LastIndexByte(l.ID, '/')
	parent := l.ID[:max(slash, 0)]
	parent = parent[strings.LastIndexByte(parent, '/')+1:]
	for _, c := range collections {
		if len(parent) == len(c.kind) && (parent == string(c.kind) || strings.EqualFold(parent, string(c.kind))) {
			return keyOf(c.kind, l.ID[slash+1:])
		}
	}
	return key{}
}

func lastSegment(id string) string { return id[strings.LastIndexByte(id, '/')+1:] }
