package aws

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/loadline-io/loadline/model"
)

// This file reads replies. AWS adds to what it was sent, and says some things
// twice, so each part is brought to the one spelling that Render gives it.

func entries[T any](list []T, pair func(T) (key, value *string)) map[string]string {
	all := make(map[string]string, len(list))
	for _, item := range list {
		key, value := pair(item)
		all[valueOf(key)] = valueOf(value)
	}
	return all
}

func parseELBTags(list []elbtypes.Tag) tags {
	return entries(list, func(t elbtypes.Tag) (key, value *string) { return t.Key, t.Value })
}

func parseEC2Tags(list []ec2types.Tag) tags {
	return entries(list, func(t ec2types.Tag) (key, value *string) { return t.Key, t.Value })
}

// number gives zero for a word, such as "default" or "#{port}".
func number(text string) int32 {
	n, _ := strconv.ParseInt(text, 10, 32)
	return int32(n)
}

func parseLoadBalancer(b elbtypes.LoadBalancer, t tags, frontID, backID string) *loadBalancer {
	backID = cmp.Or(t[backTag], backID)
	return &loadBalancer{
		name:         valueOf(b.LoadBalancerName),
		arn:          valueOf(b.LoadBalancerArn),
		dnsName:      valueOf(b.DNSName),
		dnsZone:      valueOf(b.CanonicalHostedZoneId),
		provisioning: !isActive(b),
		scheme:       model.Scheme(b.Scheme),
		family:       model.IPFamily(b.IpAddressType),
		subnets:      sortedSet(convert(b.AvailabilityZones, func(z elbtypes.AvailabilityZone) string { return valueOf(z.SubnetId) })),
		securityGroups: securityGroups{
			front:  slices.Contains(b.SecurityGroups, frontID),
			back:   slices.Contains(b.SecurityGroups, backID),
			others: sortedSet(without(b.SecurityGroups, []string{frontID, backID})),
		},
		network: parseNetwork(b),
		tags:    t,
	}
}

func isActive(b elbtypes.LoadBalancer) bool {
	code := valueOf(b.State).Code
	return code == elbtypes.LoadBalancerStateEnumActive || code == elbtypes.LoadBalancerStateEnumActiveImpaired
}

func parseFrontGroup(group ec2types.SecurityGroup) *frontGroup {
	front := &frontGroup{name: valueOf(group.GroupName), id: securityGroupID(group), tags: parseEC2Tags(group.Tags)}
	for _, permission := range group.IpPermissions {
		port, protocol := valueOf(permission.FromPort), valueOf(permission.IpProtocol)
		if protocol != tcp && protocol != udp || port != valueOf(permission.ToPort) {
			continue
		}
		add := func(source, description *string) {
			list, o := &front.foreign, opening{port: port, udp: protocol == udp}
			if valueOf(description) == ruleDescription || valueOf(description) == "" && front.tags.madeByLBC() {
				list = &front.openings
			}
			if prefixes := parsePrefixes([]*string{source}); len(prefixes) > 0 {
				o.source = prefixes[0]
			} else {
				o.prefixList = valueOf(source)
			}
			*list = append(*list, o)
		}
		for _, list := range permission.PrefixListIds {
			add(list.PrefixListId, list.Description)
		}
		for _, r := range permission.IpRanges {
			add(r.CidrIp, r.Description)
		}
		for _, r := range permission.Ipv6Ranges {
			add(r.CidrIpv6, r.Description)
		}
	}
	return front
}

func parseTargetGroup(g elbtypes.TargetGroup, t tags) targetGroup {
	version, codes := model.HTTPVersion(valueOf(g.ProtocolVersion)), valueOf(g.Matcher).HttpCode
	if version == model.GRPC {
		codes = valueOf(g.Matcher).GrpcCode
	}
	if model.Protocol(g.Protocol).IsStream() {
		version = ""
	}
	if g.HealthCheckProtocol == elbtypes.ProtocolEnumTcp {
		g.HealthCheckPath, codes = nil, nil
	}
	return targetGroup{
		name:       t.groupName(valueOf(g.TargetGroupName)),
		arn:        valueOf(g.TargetGroupArn),
		backend:    t.backend(),
		targetType: model.TargetType(g.TargetType),
		protocol:   model.Protocol(g.Protocol),
		version:    version,
		ipv6:       g.IpAddressType == elbtypes.TargetGroupIpAddressTypeEnumIpv6,
		health: healthCheck{
			protocol:  model.Protocol(g.HealthCheckProtocol),
			port:      valueOf(g.HealthCheckPort),
			path:      valueOf(g.HealthCheckPath),
			codes:     valueOf(codes),
			interval:  valueOf(g.HealthCheckIntervalSeconds),
			timeout:   valueOf(g.HealthCheckTimeoutSeconds),
			healthy:   valueOf(g.HealthyThresholdCount),
			unhealthy: valueOf(g.UnhealthyThresholdCount),
		},
		tags: t,
	}
}

func parseListener(from elbtypes.Listener, groupNames map[string]string) listener {
	l := listener{
		port:     valueOf(from.Port),
		arn:      valueOf(from.ListenerArn),
		protocol: model.Protocol(from.Protocol),
		fallback: parseActions(from.DefaultActions, groupNames),
	}
	if l.protocol.EndsTLS() {
		l.alpn = strings.Join(without(from.AlpnPolicy, []string{noALPN}), "")
		l.tlsPolicy, l.clients = valueOf(from.SslPolicy), parseClientCertificates(valueOf(from.MutualAuthentication))
		if len(from.Certificates) > 0 {
			l.certificate = valueOf(from.Certificates[0].CertificateArn)
		}
	}
	return l
}

func parseRule(from elbtypes.Rule, groupNames map[string]string) rule {
	r := rule{
		priority: number(valueOf(from.Priority)),
		arn:      valueOf(from.RuleArn),
		match:    convert(from.Conditions, parseCondition),
		action:   parseActions(from.Actions, groupNames),
	}
	r.action.parseTransforms(from.Transforms)
	return r
}

func parseCondition(from elbtypes.RuleCondition) condition {
	c := condition{field: field(valueOf(from.Field))}
	plain, regex := from.Values, from.RegexValues
	switch {
	case from.HostHeaderConfig != nil:
		plain, regex = from.HostHeaderConfig.Values, from.HostHeaderConfig.RegexValues
	case from.PathPatternConfig != nil:
		plain, regex = from.PathPatternConfig.Values, from.PathPatternConfig.RegexValues
	case from.HttpRequestMethodConfig != nil:
		plain = from.HttpRequestMethodConfig.Values
	case from.SourceIpConfig != nil:
		plain = from.SourceIpConfig.Values
	case from.HttpHeaderConfig != nil:
		c.header = valueOf(from.HttpHeaderConfig.HttpHeaderName)
		plain, regex = from.HttpHeaderConfig.Values, from.HttpHeaderConfig.RegexValues
	case from.QueryStringConfig != nil:
		c.values = convert(from.QueryStringConfig.Values, func(pair elbtypes.QueryStringKeyValuePair) value {
			return value{key: valueOf(pair.Key), text: valueOf(pair.Value)}
		})
		return c
	}
	c.values = append(globs(plain...), regexes(regex...)...)
	return c
}

func parseActions(actions []elbtypes.Action, groupNames map[string]string) action {
	var a action
	for _, from := range actions {
		switch {
		case from.Type == elbtypes.ActionTypeEnumForward:
			a = parseForward(from, groupNames)
		case from.RedirectConfig != nil:
			a = parseRedirect(*from.RedirectConfig)
		case from.FixedResponseConfig != nil:
			response := from.FixedResponseConfig
			a = respondAction(model.Response{
				Status: int(number(valueOf(response.StatusCode))), ContentType: valueOf(response.ContentType), Body: valueOf(response.MessageBody),
			})
		}
	}
	a.auth = parseAuthentication(actions)
	a.altered = len(actions) > 2 || len(actions) == 2 && a.auth == nil
	return a
}

func parseForward(from elbtypes.Action, groupNames map[string]string) action {
	forward := valueOf(from.ForwardConfig)
	if len(forward.TargetGroups) == 0 {
		forward.TargetGroups = []elbtypes.TargetGroupTuple{{TargetGroupArn: from.TargetGroupArn}}
	}
	var stickySeconds int32
	if stickiness := valueOf(forward.TargetGroupStickinessConfig); valueOf(stickiness.Enabled) {
		stickySeconds = valueOf(stickiness.DurationSeconds)
	}
	return forwardAction(convert(forward.TargetGroups, func(tuple elbtypes.TargetGroupTuple) share {
		to := share{group: valueOf(tuple.TargetGroupArn), weight: valueOf(tuple.Weight)}
		if name, ours := groupNames[to.group]; ours {
			to.group = name
		}
		return to
	}), stickySeconds)
}

func parseRedirect(from elbtypes.RedirectActionConfig) action {
	return redirectAction(model.Redirect{
		Status:    int(number(strings.TrimPrefix(string(from.StatusCode), "HTTP_"))),
		Protocol:  model.Protocol(strings.TrimPrefix(valueOf(from.Protocol), sameProtocol)),
		Host:      valueOf(from.Host),
		Port:      number(valueOf(from.Port)),
		Path:      valueOf(from.Path),
		Query:     valueOf(from.Query),
		DropQuery: from.Query != nil && *from.Query == "",
	})
}
