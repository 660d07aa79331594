package aws

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"github.com/aws/smithy-go/middleware"

	"github.com/loadline-io/loadline/model"
	"github.com/loadline-io/loadline/providers"
	"github.com/loadline-io/loadline/test/moto"
)

// afterEachCall runs a function when AWS has answered, and before the driver hears of it.
func (a *account) afterEachCall(hook func(ctx context.Context, operation string)) {
	attach := func(stack *middleware.Stack) error {
		return stack.Initialize.Add(middleware.InitializeMiddlewareFunc("hook", func(ctx context.Context, input middleware.InitializeInput, next middleware.InitializeHandler) (
			middleware.InitializeOutput, middleware.Metadata, error,
		) {
			defer hook(ctx, middleware.GetOperationName(ctx))
			return next.HandleInitialize(ctx, input)
		}), middleware.After)
	}
	a.driver.elb = elb.New(a.driver.elb.Options(), elb.WithAPIOptions(attach))
	a.driver.ec2 = ec2.New(a.driver.ec2.Options(), ec2.WithAPIOptions(attach))
}

func (a *account) scan() moto.Calls {
	a.Helper()
	before := len(a.Calls())
	a.check(a.driver.Scan(a.Context(), testID))
	return a.Calls()[before:]
}

func (a *account) deregister(groupARN string, pod model.Target) {
	must(a.ELB.DeregisterTargets(a.Context(), &elb.DeregisterTargetsInput{TargetGroupArn: &groupARN, Targets: []elbtypes.TargetDescription{{Id: new(pod.Address.String())}}}))
}

func TestAScanWithoutDriftListsNothingAndLeavesNothingToRead(t *testing.T) {
	a := newAccount(t)
	shop := app("shop", a.pod(0))
	shop.Backends[0].DrainTimeout = new(30 * time.Second)
	a.serve(app("blog", a.pod(1)), shop)
	a.afterEachCall(func(ctx context.Context, operation string) {
		if !isScan(ctx) || providers.UrgencyOf(ctx) != providers.Resync {
			t.Errorf("%s is outside the scans' share", operation)
		}
	})
	calls := a.scan()
	expect(t, "writes", calls.Writes().Actions(), nil)
	for action, parameter := range map[string]string{"DescribeLoadBalancers": "LoadBalancerArns.member.1", "DescribeTargetGroups": "TargetGroupArns.member.1"} {
		expect(t, action+" names its resource", convert(calls.Of(action), func(c moto.Call) bool { return c.Params.Has(parameter) }), []bool{true})
	}
	expect(t, "calls after the scan", a.serve(app("blog", a.pod(1)), shop).Actions(), nil)
}

func TestAScanFindsDrift(t *testing.T) {
	a := newAccount(t)
	shop := app("shop", a.pod(0))
	shop.Backends[0].DrainTimeout = new(30 * time.Second)
	a.serve(shop)
	mends := func(writes ...string) moto.Calls {
		t.Helper()
		a.scan()
		calls := a.serve(shop)
		expect(t, "writes", calls.Writes().Actions(), writes)
		return calls
	}
	live := a.live()
	a.check(a.DeleteRule(t.Context(), live.listeners[0].rules[0].arn))
	expect(t, "reads besides the scan's", mends("CreateRule").Reads().Actions(), nil)

	must(a.ELB.ModifyTargetGroupAttributes(t.Context(), &elb.ModifyTargetGroupAttributesInput{
		TargetGroupArn: &live.groups[0].arn, Attributes: groupAttributesInput(map[string]string{drainAttribute: "5"}),
	}))
	a.deregister(live.groups[0].arn, a.pod(0))
	mends("ModifyTargetGroupAttributes", "RegisterTargets")

	for _, group := range []string{live.front.id, a.network.NodeGroup} {
		rules := must(a.driver.readSecurityGroups(t.Context(), where("group-id", group)))[0].IpPermissions
		must(a.EC2.RevokeSecurityGroupIngress(t.Context(), &ec2.RevokeSecurityGroupIngressInput{GroupId: &group, IpPermissions: rules}))
		mends("AuthorizeSecurityGroupIngress")
	}

	must(a.ELB.DeleteLoadBalancer(t.Context(), &elb.DeleteLoadBalancerInput{LoadBalancerArn: &live.balancer.arn}))
	a.scan()
	expect(t, "new load balancers", len(a.serve(shop).Of("CreateLoadBalancer")), 1)
	a.expectSettled(shop)
}

func TestAScanFollowsANodeToAnotherSecurityGroup(t *testing.T) {
	a := newAccount(t)
	a.serve(app("shop", a.pod(0)))
	other := must(a.AddSecurityGroup(t.Context(), a.network, "other"))
	for _, i := range must(a.driver.readInterfaces(t.Context(), where("group-id", a.network.NodeGroup))) {
		must(a.EC2.ModifyNetworkInterfaceAttribute(t.Context(), &ec2.ModifyNetworkInterfaceAttributeInput{NetworkInterfaceId: i.NetworkInterfaceId, Groups: []string{other}}))
	}
	must(a.EC2.ModifyInstanceAttribute(t.Context(), &ec2.ModifyInstanceAttributeInput{InstanceId: &a.node.InstanceID, Groups: []string{other}}))
	a.scan()
	a.serve(app("shop", a.pod(0)))
	expect(t, "rules", a.leftovers("SecurityGroupRule other"), []string{"SecurityGroupRule other:8080-8080"})
}

// An edit runs to its end inside each call of a scan in turn. It would never end if the scan held a lock.
func TestAScanHoldsUpNoEditAndUndoesNone(t *testing.T) {
	a := newAccount(t)
	members := []model.Member{app("shop", a.pod(0))}
	a.serve(members...)
	calls, left := len(a.scan()), 0
	a.afterEachCall(func(ctx context.Context, _ string) {
		if !isScan(ctx) {
			return
		}
		if left--; left == 0 {
			shop := app("shop", a.pod(0))
			if members[0].Backends[0].Targets[0] == a.pod(0) {
				shop = app("shop", a.pod(1))
				shop.Routes[0].Paths = []model.Path{prefixPath("/other")}
			}
			members[0] = shop
			a.serve(members...)
		}
	})
	for call := range calls {
		left = call + 1
		a.scan()
		expect(t, "calls after the scan", a.serve(members...).Actions(), nil)
	}
	a.expectSettled(members...)
}

func TestAResyncThatListsHoldsUpNoOtherBalancer(t *testing.T) {
	a := newAccount(t)
	other := model.ID{Group: model.Group{Name: "other"}}
	a.serve(app("shop", a.pod(0)))
	a.check(a.try(other, app("blog", a.pod(0))))
	a.driver.Forget(testID)
	a.driver.Forget(other)
	var once sync.Once
	a.afterEachCall(func(ctx context.Context, operation string) {
		if providers.UrgencyOf(ctx) == providers.Resync && operation == "DescribeLoadBalancers" {
			once.Do(func() { a.serve(app("shop", a.pod(1))) })
		}
	})
	must(a.driver.Observe(providers.WithUrgency(t.Context(), providers.Resync), other))
	expect(t, "targets", a.heldTargets(a.live().groups[0].arn), []string{a.pod(1).Address.String() + ":8080"})
}

func TestCallsUnderASharedLockAreUrgent(t *testing.T) {
	a := newAccount(t)
	shop := app("shop", a.pod(0))
	a.serve(shop)
	a.restart()
	var unhurried []string
	a.afterEachCall(func(ctx context.Context, operation string) {
		if providers.UrgencyOf(ctx) != providers.Endpoints {
			unhurried = append(unhurried, operation)
		}
	})
	a.check(a.driver.SetTargets(providers.WithUrgency(t.Context(), providers.Resync), testID, shop.Backends))
	expect(t, "calls that wait their turn", unhurried, []string{"DescribeTargetHealth"})
}

func TestChangedTargetsGoBeforeThoseThatAreOnlyChecked(t *testing.T) {
	a := newAccount(t)
	a.serve(app("blog", a.pod(0)), app("shop", a.pod(1)), app("wiki", a.pod(2)))
	a.restart()
	a.check(a.driver.SetTargets(t.Context(), testID, app("wiki", a.pod(2)).Backends))
	before := len(a.Calls())
	a.check(a.driver.SetTargets(t.Context(), testID, balancerOf(app("blog", a.pod(0)), app("shop", a.pod(1)), app("wiki", a.pod(3))).Backends))
	calls := slices.DeleteFunc(a.Calls()[before:], func(c moto.Call) bool { return c.Service == "ec2" })
	expect(t, "calls", calls.Actions(), []string{"RegisterTargets", "DeregisterTargets", "DescribeTargetHealth", "DescribeTargetHealth"})
}
