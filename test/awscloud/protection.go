package awscloud

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/shield"
	shieldtypes "github.com/aws/aws-sdk-go-v2/service/shield/types"
	"github.com/aws/aws-sdk-go-v2/service/wafv2"
	waftypes "github.com/aws/aws-sdk-go-v2/service/wafv2/types"
)

const webACLARN = "arn:aws:wafv2:" + Region + ":" + Account + ":regional/webacl/"

type protection struct {
	record
	resource string
}

// AddWebACL makes a regional web ACL, and returns its ARN.
func (c *Cloud) AddWebACL(name string) string {
	defer c.lock()()
	arn := webACLARN + name + "/" + c.newID()
	c.webACLs[arn] = true
	return arn
}

// SubscribeToShield starts the account's Shield Advanced subscription.
func (c *Cloud) SubscribeToShield() {
	defer c.lock()()
	c.subscribed = true
}

func presentWebACL(arn string) *waftypes.WebACL {
	name, id, found := strings.Cut(strings.TrimPrefix(arn, webACLARN), "/")
	if !found {
		return nil
	}
	return &waftypes.WebACL{ARN: &arn, Name: &name, Id: &id}
}

func (c *Cloud) listWebACLs(in *wafv2.ListWebACLsInput) (*wafv2.ListWebACLsOutput, error) {
	limit := *cmp.Or(in.Limit, new(int32(100)))
	if limit < 1 || limit > 100 {
		return nil, fail("WAFInvalidParameterException", "Limit must be between 1 and 100")
	}
	all := keep(slices.Sorted(maps.Keys(c.webACLs)), func(string) bool { return in.Scope == waftypes.ScopeRegional })
	some, next := page(c, all, func(arn string) string { return arn }, in.NextMarker, int(limit))
	return &wafv2.ListWebACLsOutput{NextMarker: next, WebACLs: each(some, func(arn string) waftypes.WebACLSummary {
		acl := presentWebACL(arn)
		return waftypes.WebACLSummary{ARN: acl.ARN, Name: acl.Name, Id: acl.Id}
	})}, nil
}

func (c *Cloud) getWebACL(in *wafv2.GetWebACLInput) (*wafv2.GetWebACLOutput, error) {
	arn := webACLARN + value(in.Name) + "/" + value(in.Id)
	if !c.webACLs[arn] || in.Scope != waftypes.ScopeRegional {
		return nil, fail("WAFNonexistentItemException", "'%s' does not exist", arn)
	}
	return &wafv2.GetWebACLOutput{WebACL: presentWebACL(arn)}, nil
}

func (c *Cloud) getWebACLForResource(in *wafv2.GetWebACLForResourceInput) (*wafv2.GetWebACLForResourceOutput, error) {
	b, err := find(c, c.balancers, value(in.ResourceArn), "WAFNonexistentItemException")
	if err != nil {
		return nil, err
	}
	return &wafv2.GetWebACLForResourceOutput{WebACL: presentWebACL(b.webACL)}, nil
}

func (c *Cloud) associateWebACL(in *wafv2.AssociateWebACLInput) (*wafv2.AssociateWebACLOutput, error) {
	b := c.balancers[value(in.ResourceArn)]
	switch {
	case b == nil || !c.webACLs[value(in.WebACLArn)]:
		return nil, fail("WAFNonexistentItemException", "the web ACL or the resource does not exist")
	case !c.sees(b) || !c.active(b):
		return nil, fail("WAFUnavailableEntityException", "AWS WAF could not retrieve the resource; retry your request")
	}
	b.webACL = *in.WebACLArn
	return &wafv2.AssociateWebACLOutput{}, nil
}

func (c *Cloud) disassociateWebACL(in *wafv2.DisassociateWebACLInput) (*wafv2.DisassociateWebACLOutput, error) {
	b, err := find(c, c.balancers, value(in.ResourceArn), "WAFNonexistentItemException")
	if err != nil {
		return nil, err
	}
	b.webACL = ""
	return &wafv2.DisassociateWebACLOutput{}, nil
}

func (c *Cloud) getSubscriptionState(*shield.GetSubscriptionStateInput) (*shield.GetSubscriptionStateOutput, error) {
	if c.subscribed {
		return &shield.GetSubscriptionStateOutput{SubscriptionState: shieldtypes.SubscriptionStateActive}, nil
	}
	return &shield.GetSubscriptionStateOutput{SubscriptionState: shieldtypes.SubscriptionStateInactive}, nil
}

func (c *Cloud) protectionOf(resource string) *protection {
	for _, p := range c.protections {
		if p.resource == resource {
			return p
		}
	}
	return nil
}

func (c *Cloud) createProtection(in *shield.CreateProtectionInput) (*shield.CreateProtectionOutput, error) {
	b, err := find(c, c.balancers, value(in.ResourceArn), "InvalidResourceException")
	switch {
	case !c.subscribed:
		return nil, fail("ResourceNotFoundException", "the subscription does not exist")
	case err != nil:
		return nil, err
	case c.protectionOf(b.id) != nil:
		return nil, fail("ResourceAlreadyExistsException", "the referenced protection already exists")
	}
	p := &protection{record: c.newRecord(c.newID(), value(in.Name), nil), resource: b.id}
	c.protections[p.id] = p
	return &shield.CreateProtectionOutput{ProtectionId: &p.id}, nil
}

func (c *Cloud) describeProtection(in *shield.DescribeProtectionInput) (*shield.DescribeProtectionOutput, error) {
	p := c.protections[value(in.ProtectionId)]
	if in.ResourceArn != nil {
		p = c.protectionOf(*in.ResourceArn)
	}
	if p == nil {
		return nil, fail("ResourceNotFoundException", "the referenced protection does not exist")
	}
	return &shield.DescribeProtectionOutput{Protection: &shieldtypes.Protection{Id: &p.id, Name: &p.name, ResourceArn: &p.resource}}, nil
}

func (c *Cloud) deleteProtection(in *shield.DeleteProtectionInput) (*shield.DeleteProtectionOutput, error) {
	if c.protections[value(in.ProtectionId)] == nil {
		return nil, fail("ResourceNotFoundException", "the referenced protection does not exist")
	}
	delete(c.protections, *in.ProtectionId)
	return &shield.DeleteProtectionOutput{}, nil
}
