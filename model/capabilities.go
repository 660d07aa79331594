package model

// Capabilities tells the neutral pipeline what it must know about a provider.
type Capabilities struct {
	// PatternCharacters start a pattern in an ImplementationSpecific path.
	PatternCharacters string
	// CanonicalPath maps paths that the provider matches alike to one value.
	CanonicalPath func(Path) Path
	// ReadsSecrets means that certificates come from TLS Secrets.
	ReadsSecrets bool
	// Defaults are the settings of a new balancer whose members ask for none. They are
	// recorded, so that a later change of default leaves existing balancers alone.
	Defaults Settings
	// DefaultTLSPolicy does the same for each HTTPS port.
	DefaultTLSPolicy string
	// Quotas apply to each balancer.
	Quotas []Quota
	// Cost says what a member would take from the quotas. Each route's Ports and Action
	// are final: redirects are in place, and ports that it will not be served on are gone.
	Cost func(Member) []Claim
}

// Quota limits something on one balancer.
type Quota struct {
	// Name is a plural noun, such as "rules".
	Name  string
	Limit int
}

// Claim takes from a quota.
type Claim struct {
	Quota string
	Count int
	// Key, if set, names what is claimed, so that members who share it pay once.
	Key string
}

// Usage is how much of a quota a balancer takes.
type Usage struct {
	Quota
	Used int
}
