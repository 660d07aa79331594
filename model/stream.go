package model

import "net/netip"

// The protocols of a Service's ports, which are forwarded whole. They are spelled as AWS does.
const (
	TCP    Protocol = "TCP"
	UDP    Protocol = "UDP"
	TCPUDP Protocol = "TCP_UDP"
	TLS    Protocol = "TLS"
)

// IsStream reports whether a listener forwards connections or datagrams without reading them.
func (p Protocol) IsStream() bool { return p == TCP || p == UDP || p == TCPUDP || p == TLS }

// EndsTLS reports whether a listener needs a certificate.
func (p Protocol) EndsTLS() bool { return p == HTTPS || p == TLS }

// HasUDP reports whether datagrams get through.
func (p Protocol) HasUDP() bool { return p == UDP || p == TCPUDP }

// IsStream reports whether the route takes all that comes to its one port.
func (r Route) IsStream() bool { return r.Owner.Kind == ServiceKind }

// Switch is a setting that is on, off or not set.
type Switch string

// The two positions.
const (
	On  Switch = "on"
	Off Switch = "off"
)

// NLBSettings are the settings that only a Network Load Balancer has.
type NLBSettings struct {
	ElasticIPs []ElasticIP
	// Each of these belongs in the subnet whose range holds it.
	PrivateAddresses, IPv6Addresses []netip.Addr
	SourceNATPrefixes               []netip.Prefix
	// SourceNAT lets a dual-stack balancer carry UDP. It is left as it is unless set.
	SourceNAT Switch
	// PrivateLinkRules says whether its security groups apply to PrivateLink traffic, as they do unless it is off.
	PrivateLinkRules Switch
	// Unguarded makes a new balancer without security groups.
	Unguarded Switch
}

// HasAddresses reports whether the settings name addresses, which only one balancer can hold.
func (s NLBSettings) HasAddresses() bool {
	return len(s.ElasticIPs)+len(s.PrivateAddresses)+len(s.IPv6Addresses)+len(s.SourceNATPrefixes) > 0
}

// ElasticIP is a fixed public address. Balancer objects store it as JSON.
type ElasticIP struct {
	Allocation string `json:"allocation"`
	// Subnet is an ID or a Name tag. Without it, addresses go to the balancer's subnets in the order of their IDs.
	Subnet string `json:"subnet,omitempty"`
}

// The settings of a Network Load Balancer.
const (
	ALPNSetting              SettingName = "aws-alpn-policy"
	ElasticIPsSetting        SettingName = "aws-elastic-ips"
	PrivateAddressesSetting  SettingName = "aws-private-addresses"
	IPv6AddressesSetting     SettingName = "aws-ipv6-addresses"
	SourceNATPrefixesSetting SettingName = "aws-source-nat-prefixes"
	SourceNATSetting         SettingName = "aws-source-nat"
	PrivateLinkRulesSetting  SettingName = "aws-private-link-rules"
	UnguardedSetting         SettingName = "aws-without-security-groups"
)
