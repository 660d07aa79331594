package model

import "net/netip"

// Scheme says whether a balancer can be reached from the internet.
type Scheme string

// The two schemes.
const (
	Internal       Scheme = "internal"
	InternetFacing Scheme = "internet-facing"
)

// IPFamily says which addresses a balancer has.
type IPFamily string

// The address families, spelled as AWS does.
const (
	IPv4                 IPFamily = "ipv4"
	DualStack            IPFamily = "dualstack"
	DualStackPrivateIPv4 IPFamily = "dualstack-without-public-ipv4"
)

// Settings apply to a whole balancer. A zero field is not set. Lists are sorted.
type Settings struct {
	Scheme Scheme
	// Name is the balancer's name at the provider. It is generated if empty.
	Name     string
	IPFamily IPFamily
	// RedirectPort turns every HTTP listener into a redirect to this HTTPS port.
	RedirectPort       int32
	IdleTimeoutSeconds int32
	Ports              map[int32]PortSettings

	AWS    AWSSettings
	Cilium CiliumSettings
}

// PortSettings apply to one port of a balancer.
type PortSettings struct {
	Protocol Protocol
	// SourceRanges admit clients. None admits everyone.
	SourceRanges []netip.Prefix
	TLSPolicy    string
}

// NoWebACL is the AWSSettings.WebACL that detaches the web ACL. An empty value leaves it as it is.
const NoWebACL = "none"

// AWSSettings are the settings of a balancer that no other provider has.
type AWSSettings struct {
	// Subnets and SecurityGroups are IDs or Name tags.
	Subnets        []string
	SecurityGroups []string
	// SubnetTags select subnets: each key must have one of its values.
	SubnetTags map[string][]string
	// ManageBackendRules opens the targets' security groups although SecurityGroups is set.
	ManageBackendRules *bool
	WebACL             string
	// Shield is nil to leave Shield Advanced protection as it is.
	Shield     *bool
	Tags       map[string]string
	Attributes map[string]string
}

// SettingName names a field of Settings. Balancer objects store these names.
type SettingName string

// Every balancer-wide setting.
const (
	SchemeSetting             SettingName = "scheme"
	NameSetting               SettingName = "name"
	IPFamilySetting           SettingName = "ip-family"
	RedirectSetting           SettingName = "https-redirect-port"
	IdleTimeoutSetting        SettingName = "idle-timeout-seconds"
	ProtocolSetting           SettingName = "protocol"
	SourceRangesSetting       SettingName = "source-ranges"
	TLSPolicySetting          SettingName = "tls-policy"
	SubnetsSetting            SettingName = "aws-subnets"
	SubnetTagsSetting         SettingName = "aws-subnet-tags"
	SecurityGroupsSetting     SettingName = "aws-security-groups"
	ManageBackendRulesSetting SettingName = "aws-manage-backend-rules"
	WebACLSetting             SettingName = "aws-web-acl"
	ShieldSetting             SettingName = "aws-shield"
	TagSetting                SettingName = "aws-tag"
	AttributeSetting          SettingName = "aws-attribute"
	ServiceTypeSetting        SettingName = "cilium-service-type"
	ServiceClassSetting       SettingName = "cilium-load-balancer-class"
	TrafficPolicySetting      SettingName = "cilium-external-traffic-policy"
	InsecureNodePortSetting   SettingName = "cilium-insecure-node-port"
	SecureNodePortSetting     SettingName = "cilium-secure-node-port"
	ServiceAnnotationSetting  SettingName = "cilium-service-annotation"
)

// SettingKey identifies one value in Settings. Key is the port, tag or attribute, for settings that have many.
type SettingKey struct {
	Name SettingName
	Key  string
}

// String gives name, or name[key].
func (k SettingKey) String() string {
	if k.Key == "" {
		return string(k.Name)
	}
	return string(k.Name) + "[" + k.Key + "]"
}

// Setting is one value in force on a balancer, with where it came from.
type Setting struct {
	SettingKey
	Value string
	// From is the member that set it or, for a default, the member that the balancer was made for.
	From Ref
	// Default means that no member asked for the value.
	Default bool
}

// Origin is a place where an object asks for something.
type Origin struct {
	Object Ref
	Field  string
}
