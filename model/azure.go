package model

// AzurePrefix starts the annotations of Azure's Application Gateway Ingress Controller.
const AzurePrefix = "appgw.ingress.kubernetes.io/"

// AzureRoute holds the settings of a route that only an Application Gateway has.
// Each is the same on all of a member's routes.
type AzureRoute struct {
	// WAFPolicy is a resource ID.
	WAFPolicy string
	// RewriteSet names a rewrite set that is already on the gateway. It excludes Rewrite.
	RewriteSet string
	Rewrite    *AzureRewrite
	// SSLProfile names a profile that is already on the gateway.
	SSLProfile string
	// Priority is asked for the routing rules of the route's listeners.
	Priority int32
}

// AzureRewrite is a rewrite set from an object in the owner's namespace.
type AzureRewrite struct {
	Name  string
	Rules []AzureRewriteRule
}

// AzureRewriteRule changes requests and responses that meet all its conditions.
type AzureRewriteRule struct {
	Name            string
	Sequence        int32
	Conditions      []AzureRewriteCondition
	RequestHeaders  []AzureHeader
	ResponseHeaders []AzureHeader
	URL             *AzureURLRewrite
}

// AzureRewriteCondition matches a server variable or a header.
type AzureRewriteCondition struct {
	Variable   string
	Pattern    string
	IgnoreCase bool
	Negate     bool
}

// AzureHeader sets a header. An empty value deletes it.
type AzureHeader struct {
	Name  string
	Value string
}

// AzureURLRewrite changes a request's URL. An empty part is kept.
type AzureURLRewrite struct {
	Path  string
	Query string
	// Reroute matches the new path against the path map again.
	Reroute bool
}

// AzureBackend holds the HTTP settings that only an Application Gateway has.
type AzureBackend struct {
	// PathPrefix replaces the matched part of the path.
	PathPrefix string
	HostName   string
	// TrustedRoots name certificates that are already on the gateway.
	TrustedRoots   []string
	CookieAffinity bool
	// DistinctCookie gives the affinity cookie a name of this Service's own.
	DistinctCookie bool
}

// ProhibitedTarget is a part of a gateway that belongs to someone else.
type ProhibitedTarget struct {
	Object Ref
	// Host is in lower case. It is empty for every host.
	Host string
	// Paths are Prefix values in lower case. None means every path.
	Paths []string
}
