package aws

import (
	"context"
	"fmt"
	"maps"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/route53"
	dnstypes "github.com/aws/aws-sdk-go-v2/service/route53/types"

	"github.com/loadline-io/loadline/internal/global"
	"github.com/loadline-io/loadline/model"
	"github.com/loadline-io/loadline/test/awscloud"
)

const (
	revisionConflict = "RouteConflict metadata.annotations[loadline.io/revision]"
	atHost           = " spec.hosts[0].host"
)

var bothSites = awscloud.Chances{eastAddress: 0.25, westAddress: 0.75}

func TestRoute53ClustersShareAName(t *testing.T) {
	inDNSWorld(t, awscloud.Options{PageSize: 3, Lag: 2}, func(w *dnsWorld) {
		w.east.apply(sharedPolicy(1, twoMonitors))
		w.settle()
		w.expectAnswers(awscloud.Chances{eastAddress: 1})
		defer w.cloud.AfterWrite(func(call awscloud.Call) {
			if len(w.east.config.Policies) > 0 && len(w.answers(sharedHost)) == 0 {
				w.Errorf("the name has no answer after %s", call.Operation)
			}
		})()
		w.west.apply(sharedPolicy(1, twoMonitors))
		w.settle()
		w.expectAnswers(bothSites)
		expect(w.T, "checks", len(w.cloud.HealthChecks()), 6)
		expect(w.T, "findings", convert(w.west.report.Findings, model.Finding.Text), []string{
			"spec.hosts[0].policy.monitor[1]: Route 53 passes any status from 200 to 399, and probes from many places, each every 10 s, with 3 results to a change",
		})

		w.cloud.SetDown(westAddress + ":80")
		w.run(45, time.Second)
		w.expectAnswers(awscloud.Chances{eastAddress: 1})
		expect(w.T, "health", w.east.health(), []string{"web.shop.east.a [44.0.0.1] Up", "web.shop.us-west-2.b [44.0.0.2] Down"})
		expect(w.T, "the peer's view", w.west.report.Targets, w.east.report.Targets)

		w.west.has(westWeb, "44.0.0.9")
		w.settle()
		w.expectAnswers(awscloud.Chances{eastAddress: 0.25, "44.0.0.9": 0.75})
		expect(w.T, "checks after a move", len(w.cloud.HealthChecks()), 6)
		w.west.has(westWeb, westAddress) // its old checks' references are spent
		w.cloud.SetDown()
		w.settle()
		w.expectAnswers(bothSites)

		w.west.apply()
		w.west.restart(w.T)
		w.settle()
		w.expectAnswers(awscloud.Chances{eastAddress: 1})
		w.expectNothingLeft()
	})
}

func TestRoute53KeepsToItsPace(t *testing.T) {
	inDNSWorld(t, awscloud.Options{Throttle: 1}, func(w *dnsWorld) {
		var policies []global.Policy
		for i := range 10 {
			policies = append(policies, sharedPolicy(1, func(p *global.Policy) { p.Host = fmt.Sprintf("app%d.example.com", i) }))
		}
		w.apply(policies...)
		w.east.options.CallsPerSecond = 5
		w.east.restart(w.T)
		w.east.sync(w.T)
		expect(w.T, "throttled at 5 a second", w.cloud.Calls().Failed().Operations(), nil)
		w.settle()

		w.clusters = w.clusters[:1]
		before, start := len(w.cloud.Calls()), time.Now()
		w.run(300, time.Second)
		counts, took := map[string]int{}, time.Since(start)
		for _, call := range w.cloud.Calls()[before:] {
			counts[call.Operation]++
		}
		if len(counts) != 2 || counts["ListResourceRecordSets"] > int(took/shortKeep)+1 || counts["GetHealthCheckStatus"] > int(took/pollGap)+1 {
			w.Errorf("at rest for %v it made these calls: %v", took, counts)
		}
	})
}

func TestRoute53ClustersRace(t *testing.T) {
	// West runs a whole Sync just before each of east's calls in turn.
	for _, westRevision := range []int64{1, 2} {
		for at, reached := 0, true; reached; at++ {
			inDNSWorld(t, awscloud.Options{}, func(w *dnsWorld) {
				w.east.apply(sharedPolicy(1, localFirst("46.0.0.0/8")))
				w.west.apply(sharedPolicy(westRevision, localFirst(fmt.Sprintf("%d.0.0.0/8", 45+westRevision))))
				calls := 0
				remove := w.cloud.Before(func(_ context.Context, call awscloud.Call) awscloud.Fault {
					if call.Client == "a" {
						if calls++; calls == at+1 {
							w.west.sync(w.T)
						}
					}
					return awscloud.Fault{}
				})
				w.east.sync(w.T)
				remove()
				reached = calls > at
				expect(w.T, "errors from a lost race", without(w.east.errors(), []string{revisionConflict}), nil)
				w.run(3, orphanGrace)
				w.settle()
				w.expectAnswers(bothSites)
				expect(w.T, "checks and collections", []int{len(w.cloud.HealthChecks()), len(w.cloud.CIDRCollections())}, []int{2, 1})
				w.expectNothingLeft()
			})
		}
	}
}

func TestRoute53ManyClustersAtOnce(t *testing.T) {
	inDNSWorld(t, awscloud.Options{Throttle: 1, PageSize: 5}, func(w *dnsWorld) {
		w.clusters = nil
		p, want := sharedPolicy(1, func(p *global.Policy) { p.Targets = nil }), awscloud.Chances{}
		for i := range 5 {
			destination, address := global.Destination(fmt.Sprint("web.shop.east.c", i)), fmt.Sprint("44.0.1.", i)
			w.addCluster(destination.Site()).has(destination, address)
			p.Targets, want[address] = append(p.Targets, global.Target{Destination: destination, Weight: 1}), 0.2
		}
		w.apply(p)
		var running sync.WaitGroup
		for _, c := range w.clusters {
			running.Go(func() {
				for range 20 {
					c.sync(w.T)
					time.Sleep(time.Second)
				}
			})
		}
		running.Wait()
		w.settle()
		w.expectAnswers(want)
		expect(w.T, "checks", len(w.cloud.HealthChecks()), 5)
	})
}

func TestRoute53Revisions(t *testing.T) {
	even := func(p *global.Policy) { p.Targets[1].Weight = 1 }
	inDNSWorld(t, awscloud.Options{}, func(w *dnsWorld) {
		w.apply(sharedPolicy(1))
		w.settle()
		before := len(w.cloud.Calls())
		for _, edit := range []func(*global.Policy){even, twoMonitors} {
			w.east.apply(sharedPolicy(1, edit))
			w.settle()
			expect(w.T, "another version of one revision", w.east.errors(), []string{revisionConflict})
		}
		expect(w.T, "its writes", w.cloud.Calls()[before:].Writes().Operations(), nil)

		w.east.apply(sharedPolicy(2, even))
		w.west.has(westWeb, "44.0.0.9")
		w.settle()
		w.expectAnswers(awscloud.Chances{eastAddress: 0.5, "44.0.0.9": 0.5})
		expect(w.T, "the older and the newer", [][]string{w.west.errors(), w.east.errors()}, [][]string{{revisionConflict}, nil})

		// The newer policy drops the only leaf, which the older must not put back.
		w.east.config.Entries = nil
		w.east.apply(sharedPolicy(3, func(p *global.Policy) { p.Targets = p.Targets[:1] }))
		w.settle()
		expect(w.T, "records and checks", []int{len(w.cloud.Records(w.zone)), len(w.cloud.HealthChecks())}, []int{1, 0})
		w.expectNothingLeft()
	})
}

func TestRoute53KeepsAHostWhoseReplacementIsRefused(t *testing.T) {
	inDNSWorld(t, awscloud.Options{}, func(w *dnsWorld) {
		w.edit(dnstypes.ChangeActionCreate, plainSet("taken.example.com", dnstypes.RRTypeA, "44.0.0.7"))
		w.apply(sharedPolicy(1))
		w.settle()
		for _, host := range []string{"app.exmaple.com", "taken.example.com"} {
			w.apply(sharedPolicy(2, func(p *global.Policy) { p.Host = host }))
			w.settle()
			w.expectAnswers(bothSites)
		}
		w.apply(sharedPolicy(2, func(p *global.Policy) { p.Host = "new.example.com" }))
		w.settle()
		w.expectAnswers(nil)
	})
}

func TestRoute53ASilentPeerStaysUntilItIsDropped(t *testing.T) {
	inDNSWorld(t, awscloud.Options{}, func(w *dnsWorld) {
		w.apply(sharedPolicy(1, twoMonitors))
		w.settle()
		w.clusters = w.clusters[:1]
		w.run(48, time.Hour)
		w.expectAnswers(bothSites)
		expect(w.T, "checks", len(w.cloud.HealthChecks()), 6)
		w.apply(sharedPolicy(2, twoMonitors, func(p *global.Policy) { p.Targets = p.Targets[:1] }))
		w.run(1, 0)
		w.expectAnswers(awscloud.Chances{eastAddress: 1})
		expect(w.T, "checks once it is dropped", len(w.cloud.HealthChecks()), 3)
		w.east.config.Entries = nil
		w.run(1, 0)
		expect(w.T, "records after the last leaf", w.cloud.Records(w.zone), nil)
	})
}

func TestRoute53EntriesThatSeveralClustersHave(t *testing.T) {
	inDNSWorld(t, awscloud.Options{}, func(w *dnsWorld) {
		p := sharedPolicy(1, func(p *global.Policy) {
			p.Targets = append(p.Targets, global.Target{Destination: legacyWeb, Weight: 4})
		})
		w.east.has(westWeb, "44.0.0.7")
		w.east.has(legacyWeb, "44.0.0.8")
		w.west.has(legacyWeb, "44.0.0.9")
		w.apply(p)
		w.settle()
		w.expectAnswers(awscloud.Chances{eastAddress: 0.125, westAddress: 0.375, "44.0.0.8": 0.5})
		expect(w.T, "checks", len(w.cloud.HealthChecks()), 3)
		w.expectNothingLeft()
	})
}

func TestRoute53SurvivesAFaultAtEachWrite(t *testing.T) {
	for _, crash := range []bool{false, true} {
		for at, reached := 0, true; reached; at++ {
			inDNSWorld(t, awscloud.Options{Lag: 1}, func(w *dnsWorld) {
				w.clusters = w.clusters[:1]
				writes, dead := 0, false
				w.cloud.Before(func(_ context.Context, call awscloud.Call) awscloud.Fault {
					switch {
					case dead:
						return awscloud.Refused("Crashed")
					case !call.Write:
						return awscloud.Fault{}
					}
					if writes++; writes != at+1 {
						return awscloud.Fault{}
					}
					dead = crash
					return awscloud.ReplyLost()
				})
				step := func(checks, collections int, policies ...global.Policy) {
					w.apply(policies...)
					for _, pause := range []time.Duration{time.Second, time.Second, time.Second, longestSetback, orphanGrace, orphanGrace, time.Second, 0} {
						if w.run(1, pause); dead {
							dead = false
							w.east.restart(w.T)
						}
					}
					expect(w.T, fmt.Sprint("checks and collections, with write ", at, " lost"), []int{len(w.cloud.HealthChecks()), len(w.cloud.CIDRCollections())}, []int{checks, collections})
					expect(w.T, "errors", w.east.errors(), nil)
				}
				step(3, 1, sharedPolicy(1, twoMonitors, localFirst("45.0.0.0/8")))
				w.expectAnswers(awscloud.Chances{eastAddress: 1})
				references := map[string]bool{}
				for _, call := range w.cloud.Calls() {
					if input, creates := call.Input.(*route53.CreateHealthCheckInput); creates && call.Code == "" {
						references[*input.CallerReference] = true
					}
				}
				expect(w.T, "checks ever made", len(references), 3)
				step(1, 1, sharedPolicy(2, localFirst("46.0.0.0/8")))
				step(0, 0)
				expect(w.T, "records left", w.cloud.Records(w.zone), nil)
				reached = writes > at
			})
		}
	}
}

func TestRoute53SweepsAfterADeadPeer(t *testing.T) {
	inDNSWorld(t, awscloud.Options{}, func(w *dnsWorld) {
		w.cloud.Edit(&route53.CreateHealthCheckInput{CallerReference: new("theirs"), HealthCheckConfig: new(probe{protocol: model.TCP, host: "a.example.net", port: 1}.config())})
		w.cloud.Edit(&route53.CreateCidrCollectionInput{Name: new("theirs"), CallerReference: new("theirs")})
		w.cloud.Deny("route53:ChangeResourceRecordSets")
		w.west.apply(sharedPolicy(1, localFirst("45.0.0.0/8")))
		w.run(5, shortKeep)
		expect(w.T, "errors", w.west.errors(), []string{"PermissionDenied" + atHost})
		expect(w.T, "what it made while it tried", without(w.cloud.Calls().Writes().Operations(), []string{"ChangeResourceRecordSets"}), []string{"CreateHealthCheck", "CreateCidrCollection", "ChangeCidrCollection"})
		w.clusters = w.clusters[:1]
		w.run(4, orphanGrace)
		expect(w.T, "checks left", len(w.cloud.HealthChecks()), 1)
		expect(w.T, "collections left", w.cloud.CIDRCollections(), []string{"theirs"})
	})
}

func TestRoute53MendsDrift(t *testing.T) {
	inDNSWorld(t, awscloud.Options{}, func(w *dnsWorld) {
		w.apply(sharedPolicy(1))
		w.settle()
		for _, prefix := range []string{"weighted-", "web-shop-east", "_owner.web-shop-east", "app-example-com", sharedHost} {
			w.edit(dnstypes.ChangeActionDelete, w.setsNamed(prefix)...)
			w.settle()
			w.expectAnswers(bothSites)
		}
		for id := range w.cloud.HealthChecks() {
			w.cloud.Edit(&route53.DeleteHealthCheckInput{HealthCheckId: &id})
		}
		w.settle()
		w.cloud.SetDown(westAddress + ":443")
		w.expectAnswers(awscloud.Chances{eastAddress: 1})
		w.expectNothingLeft()
	})
}

func TestRoute53LeavesOthersNamesAlone(t *testing.T) {
	weighted := plainSet(sharedHost, dnstypes.RRTypeA, "44.9.9.9")
	weighted.SetIdentifier, weighted.Weight = new("theirs"), new(int64(1))
	zone := hostedZone{name: "example.com"}
	for name, theirs := range map[string]recordSet{
		"an address":       plainSet(sharedHost, dnstypes.RRTypeAaaa, "2600::1"),
		"a weighted one":   weighted,
		"a CNAME":          plainSet(sharedHost, dnstypes.RRTypeCname, "a.example.net"),
		"a delegation":     plainSet(sharedHost, dnstypes.RRTypeNs, "ns.example.net"),
		"external-dns's":   textSet(sharedHost, "heritage=external-dns,external-dns/owner=default"),
		"the controller's": textSet("a-"+sharedHost, renderer{install: testInstall}.markerStart()+"ingress/shop/web"),
		"a later format":   textSet(zone.baseOf(sharedHost), "format=2&host="+sharedHost),
	} {
		t.Run(name, func(t *testing.T) {
			inDNSWorld(t, awscloud.Options{}, func(w *dnsWorld) {
				w.run(1, time.Second) // so that what they have read is out of date
				w.edit(dnstypes.ChangeActionCreate, theirs)
				w.apply(sharedPolicy(1))
				w.settle()
				expect(w.T, "errors", w.east.errors(), []string{"NameTaken" + atHost})
				w.apply()
				w.settle()
				expect(w.T, "writes", w.cloud.Calls().Writes().Operations(), nil)
				w.edit(dnstypes.ChangeActionDelete, theirs)
				w.apply(sharedPolicy(1))
				w.settle()
				w.expectAnswers(bothSites)
			})
		})
	}
}

func TestRoute53SparesAHostPointedElsewhere(t *testing.T) {
	inDNSWorld(t, awscloud.Options{}, func(w *dnsWorld) {
		w.apply(sharedPolicy(1))
		w.settle()
		w.edit(dnstypes.ChangeActionUpsert, plainSet(sharedHost, dnstypes.RRTypeA, "44.9.9.9"))
		w.settle()
		expect(w.T, "errors", w.east.errors(), []string{"NameTaken" + atHost})
		w.apply()
		w.settle()
		expect(w.T, "records", w.cloud.Records(w.zone), []string{sharedHost + ". A 44.9.9.9"})
	})
}

func TestRoute53Owners(t *testing.T) {
	inDNSWorld(t, awscloud.Options{}, func(w *dnsWorld) {
		w.east.apply(sharedPolicy(1))
		w.settle()
		records := w.cloud.Records(w.zone)
		rival := sharedPolicy(9, func(p *global.Policy) { p.Object.Namespace = "rival" })
		w.west.apply(rival)
		w.settle()
		expect(w.T, "another namespace", w.west.errors(), []string{"HostDenied" + atHost})
		expect(w.T, "what it is shown", w.west.health(), nil)

		w.east.config.Kept = []model.Ref{policyRef}
		for _, policies := range [][]global.Policy{nil, {rival}, {sharedPolicy(9, func(p *global.Policy) { p.Object.Name = "other" })}} {
			w.east.apply(policies...)
			w.settle()
			expect(w.T, "a kept object's records", w.cloud.Records(w.zone), records)
			expect(w.T, "its checks", len(w.cloud.HealthChecks()), 1)
		}

		w.east.config.Kept = nil
		w.east.apply(rival)
		w.settle()
		w.expectAnswers(bothSites)
		w.expectNothingLeft()
	})
}

func TestRoute53RefusesWhatItCannotExpress(t *testing.T) {
	monitor := func(edit func(*global.Monitor)) func(*global.Policy) {
		return func(p *global.Policy) {
			p.Monitors = []global.Monitor{httpMonitor}
			edit(&p.Monitors[0])
		}
	}
	for _, test := range []struct {
		field, at string
		edit      func(*global.Policy)
	}{
		{field: "sourceIpPersistenceId", edit: func(p *global.Policy) { p.PersistenceID = 100 }},
		{field: "emptyDownResponse", edit: func(p *global.Policy) { p.EmptyWhenDown = true }},
		{field: "multipleIPResponse", edit: func(p *global.Policy) { p.MultipleAddresses = true }},
		{field: "multipleIPResponse", at: "a-1.us-east-1.elb.amazonaws.com", edit: func(p *global.Policy) { p.MultipleAddresses, p.Targets[1].Weight = true, 1 }},
		{field: "targets", edit: func(p *global.Policy) { p.Targets = slices.Repeat(p.Targets, 16) }},
		{field: "targets", at: "a.example.net"},
		{field: "targets", at: sharedHost},
		{field: "targets[1].destination", edit: func(p *global.Policy) {
			p.Method, p.Within, p.Targets[1].Destination = global.RTT, global.RTT, "web.shop.moon.b"
		}},
		{field: "targets[0].CIDR", edit: localFirst("45.0.0.0/25")},
		{field: "targets[0].CIDR", edit: localFirst("10.102.217.0/24")},
		{field: "monitor", edit: func(p *global.Policy) { p.Monitors = slices.Repeat(p.Monitors, 21) }},
		{field: "monitor[0]", at: "10.0.0.1"},
		{field: "monitor[0]", at: "169.254.0.1"},
		{field: "monitor[0]", at: "fd00::1"},
		{field: "monitor[0]", at: "internal-a-1.us-east-1.elb.amazonaws.com"},
		{field: "monitor[0]", at: "a-1.us-east-1.elb.amazonaws.com", edit: monitor(func(*global.Monitor) {})},
		{field: "monitor[0].respCode", edit: monitor(func(m *global.Monitor) { m.Codes = []model.CodeRange{{From: 204, To: 204}} })},
		{field: "monitor[0].customHeader", edit: monitor(func(m *global.Monitor) { m.Headers = []global.Header{{Name: "A", Value: "b"}} })},
		{field: "monitor[0].commonName", edit: monitor(func(m *global.Monitor) { m.Protocol, m.ServerName = model.HTTPS, "other.example.com" })},
		{field: "monitor[0].uri", edit: monitor(func(m *global.Monitor) { m.Path = strings.Repeat("/a", 128) })},
	} {
		inDNSWorld(t, awscloud.Options{}, func(w *dnsWorld) {
			w.apply(sharedPolicy(1))
			w.run(1, 0)
			before, p := len(w.cloud.Calls()), sharedPolicy(2)
			if test.edit != nil {
				test.edit(&p)
			}
			if test.at != "" {
				w.east.has(eastWeb, test.at)
			}
			w.east.apply(p)
			w.run(2, shortKeep)
			expect(w.T, "errors", distinct(w.east.errors()), []string{"Inexpressible spec.hosts[0].policy." + test.field})
			expect(w.T, "writes for "+test.field, w.cloud.Calls()[before:].Writes().Operations(), nil)
		})
	}
}

func TestRoute53ChecksAreAsTheMonitorsSay(t *testing.T) {
	inDNSWorld(t, awscloud.Options{}, func(w *dnsWorld) {
		secure := global.Monitor{Protocol: model.HTTPS, Port: 8443, Host: sharedHost, ServerName: sharedHost, Path: "/up?key=hush", Codes: httpMonitor.Codes}
		balancer := w.addBalancer(w.cloud.AddNetwork("a"), "west")
		w.west.has(westWeb, balancer)
		w.west.options.CheckByName = true
		w.west.restart(w.T)
		w.apply(sharedPolicy(1, func(p *global.Policy) { p.Monitors = []global.Monitor{secure} }))
		w.settle()
		expect(w.T, "checks", sortedSet(convert(slices.Collect(maps.Values(w.cloud.HealthChecks())), func(c dnstypes.HealthCheckConfig) string {
			return fmt.Sprintln(c.Type, valueOf(c.IPAddress), *c.Port, *c.FullyQualifiedDomainName, *c.ResourcePath, *c.EnableSNI)
		})), []string{"HTTPS  8443 " + balancer + " /up?key=hush true\n", "HTTPS 44.0.0.1 8443 app.example.com /up?key=hush true\n"})
		expect(w.T, "warnings", convert(w.west.report.Findings, func(f model.Finding) string { return f.Field }), []string{"spec.hosts[0].policy.monitor[0]", "spec.hosts[0].policy.monitor[0]", "spec.ttl"})
		expect(w.T, "the path is in the zone", strings.Contains(fmt.Sprint(w.cloud.Records(w.zone)), "hush"), false)
	})
}

func TestRoute53Zones(t *testing.T) {
	inDNSWorld(t, awscloud.Options{Quotas: awscloud.Quotas{CIDRCollections: 1}}, func(w *dnsWorld) {
		w.clusters = w.clusters[:1]
		longer, private := w.cloud.AddZone("eu.example.com", false), w.cloud.AddZone("app.eu.example.com", true)
		w.east.options.Zones = []string{w.zone, "/hostedzone/" + longer, private}
		w.east.restart(w.T)
		w.east.has(legacyWeb, "a.example.net")
		w.edit(dnstypes.ChangeActionCreate, textSet("text.example.com", "theirs"))
		host := func(name string, edits ...func(*global.Policy)) global.Policy {
			return sharedPolicy(1, append(edits, func(p *global.Policy) { p.Host, p.Field = name, name })...)
		}
		named := func(p *global.Policy) { p.Targets[0].Destination = legacyWeb }
		w.apply(host("*.example.com"), host("example.com"), host("app.eu.example.com"), host("example.org"), host("eu.example.com", named), host("text.example.com", named),
			host("a.example.com", localFirst("45.0.0.0/8")), host("b.example.com", localFirst("45.0.0.0/8")), host("c.example.com", localFirst("46.0.0.0/8")),
			host("x.app.eu.example.com", localFirst("45.0.0.0/8")))
		w.run(3, time.Second)
		expect(w.T, "errors", w.east.errors(), []string{
			"QuotaExceeded c.example.com.host", "Inexpressible eu.example.com.host", "ResourceNotFound example.org.host", "Inexpressible text.example.com.host",
			"QuotaExceeded x.app.eu.example.com.host", "Inexpressible x.app.eu.example.com.policy.targets[0].CIDR",
		})
		for _, name := range []string{"*.example.com", "example.com", "a.example.com", "b.example.com"} {
			expect(w.T, name, w.answers(name), awscloud.Chances{eastAddress: 1})
		}
		for zone, want := range map[string]int{w.zone: 0, longer: 1, private: 1} {
			expect(w.T, "answers in "+zone, len(w.cloud.Lookup(zone, awscloud.Query{Name: "app.eu.example.com", Type: dnstypes.RRTypeA})), want)
		}
	})
}

func TestRoute53ChangesNothingWhileItCannotRead(t *testing.T) {
	inDNSWorld(t, awscloud.Options{}, func(w *dnsWorld) {
		w.apply(sharedPolicy(1))
		w.settle()
		w.clusters = w.clusters[:1]
		before := len(w.cloud.Calls())
		w.cloud.Deny("route53:List*", "route53:GetHealthCheckStatus")
		w.east.config.Entries = nil
		w.run(60, time.Second)
		expect(w.T, "errors", w.east.errors(), []string{"PermissionDenied" + atHost})
		expect(w.T, "health", w.east.health(), []string{"web.shop.east.a [44.0.0.1] Unknown", "web.shop.us-west-2.b [44.0.0.2] Unknown"})
		if calls := w.cloud.Calls()[before:]; len(calls) > 10 || len(calls.Writes()) > 0 {
			w.Errorf("in a minute it called %v", calls.Operations())
		}
		w.cloud.Deny()
		w.settle()
		w.expectAnswers(awscloud.Chances{westAddress: 1})
	})
}

func TestRoute53OptionsAreChecked(t *testing.T) {
	for says, edit := range map[string]func(*Route53Options){
		"--aws-route53-zones":   func(o *Route53Options) { o.Zones = nil },
		"the site is not set":   func(o *Route53Options) { o.Site.Cluster = "" },
		"is no pace":            func(o *Route53Options) { o.CallsPerSecond = 0 },
		"--aws-route53-regions": func(o *Route53Options) { o.Regions = map[string]string{"east": "east"} },
	} {
		options := Route53Options{Site: eastWeb.Site(), Zones: []string{"Z1"}, CallsPerSecond: 1}
		edit(&options)
		if _, err := NewRoute53(t.Context(), options); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("the error is %v, want one that says %q", err, says)
		}
	}
}

func TestAliasZones(t *testing.T) {
	for hostname, want := range map[string]string{
		"a-1.eu-west-1.elb.amazonaws.com": "Z32O12XQLNTSW2", "a-1.elb.eu-west-1.amazonaws.com": "Z2IFOLAFXWLO4F", "a-1.cn-north-1.elb.amazonaws.com.cn": "Z1GDH35T77C1KE",
		"a-1.moon-1.elb.amazonaws.com": "", "a-1.eu-west-1.elb.amazonaws.com.example.net": "",
	} {
		expect(t, hostname, aliasZoneOf(hostname), want)
	}
}

// Clusters of different releases must write the same bytes, or they would fight.
func TestRoute53FormatsArePinned(t *testing.T) {
	inDNSWorld(t, awscloud.Options{}, func(w *dnsWorld) {
		w.apply(sharedPolicy(7, func(p *global.Policy) {
			p.Method, p.Within, p.Targets[1].Range = global.LocalFirst, global.RTT, netip.MustParsePrefix("45.0.0.0/8")
		}))
		w.run(1, 0)
		got := append(sortedSet(convert(w.setsNamed(""), func(set recordSet) string {
			return strings.Join(strings.Fields(strings.NewReplacer(`\"`, "", `""`, "", "[]", "").Replace(describeRouted(set))), " ")
		})), w.cloud.CIDRCollections()...)
		for _, call := range w.cloud.Calls() {
			if input, creates := call.Input.(*route53.CreateHealthCheckInput); creates {
				got = append(got, *input.CallerReference)
			}
		}
		expect(w.T, "what is stored", got, strings.Split(strings.TrimSpace(string(must(os.ReadFile("testdata/route53.txt")))), "\n"))
	})
}

// moto drops geoproximity and CIDR settings, and its batches are not atomic, so the clusters take turns.
// It also refuses to create a record that it ever had, even one long deleted, so no step goes back to an earlier one.
func TestRoute53OnMoto(t *testing.T) {
	a := newAccount(t)
	client := route53.NewFromConfig(a.driver.settings)
	zone := must(client.CreateHostedZone(t.Context(), &route53.CreateHostedZoneInput{Name: new("example.com"), CallerReference: new("test")})).HostedZone.Id
	writes := 0
	clusters := convert([]global.Destination{eastWeb, westWeb}, func(destination global.Destination) *dnsCluster {
		return &dnsCluster{options: Route53Options{Site: destination.Site(), Zones: []string{*zone}, Regions: siteRegions, CallsPerSecond: 10000, OnCall: func(_, operation, _ string) {
			if !isRead(operation) {
				writes++
			}
		}}}
	})
	round := func() {
		for _, c := range clusters {
			c.restart(t)
			c.sync(t)
		}
	}
	addressed := [2][]string{{eastAddress, "2600::1"}, {westAddress}}
	for i, step := range []struct {
		edit   func(*global.Policy)
		at     [2][]string
		shows  func(recordSet) bool
		checks int
	}{
		{twoMonitors, addressed, func(set recordSet) bool { return valueOf(set.Weight) == 3 }, 9},
		{func(p *global.Policy) { p.Method, p.Targets[0].Canary, p.Targets[0].Weight = global.Canary, true, 40 }, addressed, func(set recordSet) bool { return valueOf(set.Weight) == 60 }, 3},
		{func(p *global.Policy) { p.Method, p.Targets[1].Backup = global.Failover, true }, addressed, func(set recordSet) bool { return set.Failover == "SECONDARY" }, 3},
		{
			func(p *global.Policy) { p.Method, p.Within = global.RTT, global.RTT },
			[2][]string{{"a-1.us-east-1.elb.amazonaws.com"}, {westAddress}},
			func(set recordSet) bool { return set.Region == "us-west-2" }, 2,
		},
		{func(p *global.Policy) { p.MultipleAddresses, p.Targets[1].Weight = true, 1 }, addressed, func(set recordSet) bool { return valueOf(set.MultiValueAnswer) }, 3},
		{
			func(p *global.Policy) { p.Host, p.Monitors = "*.example.com", nil },
			[2][]string{{"a.example.net"}, {"b.example.net"}},
			func(set recordSet) bool {
				return set.Type == dnstypes.RRTypeCname && plainName(set.Name) == "*.example.com"
			}, 0,
		},
	} {
		for j, destination := range []global.Destination{eastWeb, westWeb} {
			clusters[j].has(destination, step.at[j]...)
			clusters[j].apply(sharedPolicy(int64(i), step.edit))
		}
		round()
		writes = 0
		round()
		sets := must(client.ListResourceRecordSets(t.Context(), &route53.ListResourceRecordSetsInput{HostedZoneId: zone})).ResourceRecordSets
		checks := must(client.ListHealthChecks(t.Context(), &route53.ListHealthChecksInput{})).HealthChecks
		if writes > 0 || len(checks) != step.checks || !slices.ContainsFunc(sets, step.shows) {
			t.Errorf("step %d: %d more writes, %d checks, and the records %q", i, writes, len(checks), convert(sets, describeRouted))
		}
		for _, c := range clusters {
			expect(t, "errors", c.errors(), nil)
			expect(t, "targets", len(c.report.Targets), 2)
		}
	}
	for _, c := range clusters {
		c.apply()
	}
	round()
	sets := must(client.ListResourceRecordSets(t.Context(), &route53.ListResourceRecordSetsInput{HostedZoneId: zone})).ResourceRecordSets
	expect(t, "records left", sortedSet(convert(sets, func(set recordSet) string { return string(set.Type) })), []string{"NS", "SOA"})
}
