package azure

import (
	"context"
	"fmt"
	"net/netip"
	"strings"

	"github.com/loadline-io/loadline/model"
	"github.com/loadline-io/loadline/providers"
)

// Check implements providers.Renderer, and passes on what was found out about the gateway's subnet.
func (d *driver) Check(member model.Member, known providers.Facts) []model.Finding {
	findings := d.renderer.Check(member, known)
	if f := factsOf(known); f != nil {
		if notice := d.tracker(f.live.id).notice.Load(); notice != nil {
			findings = append(findings, model.Warn(member.Ref, model.IgnoredSetting, "", "%s", *notice))
		}
	}
	return findings
}

// reachPods holds no lock while it calls, so endpoint updates never wait for it.
func (d *driver) reachPods(ctx context.Context, id model.ID) error {
	t, subnetID := d.lock(id), d.gateways.SubnetID
	if t.gateway != nil && len(t.gateway.Properties.GatewayIPConfigurations) > 0 {
		subnetID = t.gateway.Properties.GatewayIPConfigurations[0].Properties.Subnet.ID
	}
	t.mu.Unlock()

	subnet, err := d.settledSubnet(ctx, subnetID)
	if err != nil {
		return err
	}
	if d.options.RouteTableID != "" {
		if err := t.routeSubnet(ctx, subnet); err != nil {
			return err
		}
	}
	if d.options.Overlay != nil {
		if err := d.options.Overlay(ctx, subnet.cidr()); err != nil {
			return err
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.reached = true
	return nil
}

func (d *driver) settledSubnet(ctx context.Context, id string) (*armResource, error) {
	switch subnet, err := d.arm.get(ctx, armSubnets, id); {
	case err != nil:
		return nil, err
	case subnet == nil:
		return nil, blaming(fmt.Errorf("the subnet %s does not exist", id))
	case subnet.busy():
		return nil, &providers.Pending{Why: "Azure is updating subnet " + lastSegment(id), After: d.options.PollInterval}
	default:
		return subnet, nil
	}
}

// cidr is a subnet's IPv4 prefix.
func (r *armResource) cidr() string {
	for _, written := range r.Properties.AddressPrefixes {
		if prefix, _ := netip.ParsePrefix(written); prefix.Addr().Is4() {
			return written
		}
	}
	return r.Properties.AddressPrefix
}

func (t *tracker) routeSubnet(ctx context.Context, subnet *armResource) error {
	d := t.driver
	held, wanted := subnet.Properties.RouteTable.ID, d.options.RouteTableID
	if held != "" && !strings.EqualFold(held, wanted) {
		notice := fmt.Sprintf("the gateway's subnet has the route table %s, so that of the nodes, %s, is not associated with it; pods are unreachable unless it has their routes", held, wanted)
		if t.notice.Swap(&notice) == nil {
			// One more pass tells the members.
			return &providers.Pending{Why: notice}
		}
		return nil
	}
	t.notice.Store(nil)
	if held != "" && !subnet.failed() {
		return nil
	}
	body := decoded[rawFields](subnet.raw)
	properties := decoded[rawFields](body["properties"])
	properties["routeTable"] = encode(link{wanted})
	body["properties"] = encode(properties)
	switch _, err := d.arm.write(ctx, armSubnets, subnet.ID, subnet, encode(body)); {
	case isStale(err):
		return &providers.Pending{Why: "subnet " + lastSegment(subnet.ID) + " has changed since it was read"}
	case isRejection(err):
		return blaming(err)
	case err != nil:
		return err
	}
	after, err := d.settledSubnet(ctx, subnet.ID)
	if subnet.failed() && err != nil || after.failed() {
		return blaming(fmt.Errorf("associating the route table %s with subnet %s has failed; see the subnet's activity log", wanted, subnet.ID))
	}
	return err
}
